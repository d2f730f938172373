/* Microkernels in plain C. No accumulator of an int8 layer overflows before its bias is added. */

MOTE_INLINE int32_t mote_dot_s8(const int8_t *x, const int8_t *weights, int32_t depth) {
    uint32_t sum = 0;
    MOTE_UNROLL
    for (int32_t k = 0; k < depth; k++) sum += (uint32_t)(x[k] * weights[k]);
    return (int32_t)sum;
}

MOTE_INLINE int64_t mote_dot_s16(const mote_int16 *x, const int8_t *weights, int32_t depth) {
    int64_t sum = 0;
    for (int32_t start = 0; start < depth; start += 256) {
        const int32_t stop = mote_min(start + 256, depth);
        int32_t part = 0; /* 256 products cannot overflow it. */
        MOTE_UNROLL
        for (int32_t k = start; k < stop; k++) part += (int32_t)x[k] * weights[k];
        sum += part;
    }
    return sum;
}

/* Accumulates the first `depth` values of a 16-byte block into a tile's four sums. */
MOTE_INLINE void mote_mac_block(int32_t sums[4], const int8_t *x, const int8_t *weights,
                                int32_t depth) {
    MOTE_UNROLL
    for (int32_t k = 0; k < depth; k++) {
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) sums[n] += x[k] * weights[16 * n + k];
    }
}

MOTE_INLINE void mote_store_tile(const struct mote_layer_s8 *layer, const int32_t sums[4],
                                 int32_t channel, int8_t *out) {
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++)
        out[channel + n] = mote_bias_and_requantize(layer, sums[n], channel + n);
}

/* Computes the tile at `channel` of one output pixel, from its patch `x`. */
MOTE_INLINE void mote_conv_tile(const struct mote_layer_s8 *layer, const int8_t *x, int32_t channel,
                                int8_t *out) {
    const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
    int32_t sums[4] = {0, 0, 0, 0};
    for (int32_t block = 0; block < layer->depth / 16; block++, x += 16, weights += 64) {
        mote_mac_block(sums, x, weights, 16);
    }
    mote_mac_block(sums, x, weights, layer->depth % 16);
    mote_store_tile(layer, sums, channel, out);
}

/* Accumulates a block for two pixels, so that each weight is loaded once. */
MOTE_INLINE void mote_mac_block_x2(int32_t sum0[4], int32_t sum1[4], const int8_t *first,
                                   const int8_t *second, const int8_t *weights, int32_t depth) {
    MOTE_UNROLL
    for (int32_t k = 0; k < depth; k++) {
        mote_mac_block(sum0, first + k, weights + k, 1);
        mote_mac_block(sum1, second + k, weights + k, 1);
    }
}

/* Computes every tile of two adjacent output pixels from their patches. `scratch` is four patches
   long, and its last quarter may be `first`. */
MOTE_INLINE void mote_conv_two_pixels(const struct mote_layer_s8 *layer, const int8_t *first,
                                      const int8_t *second, int8_t *scratch, int8_t *out) {
    (void)scratch;
    for (int32_t channel = 0; channel < (layer->out_channels & ~3); channel += 4) {
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        int32_t sum0[4] = {0, 0, 0, 0}, sum1[4] = {0, 0, 0, 0}, k = 0;
        for (; k < (layer->depth & ~15); k += 16, weights += 64) {
            mote_mac_block_x2(sum0, sum1, first + k, second + k, weights, 16);
        }
        mote_mac_block_x2(sum0, sum1, first + k, second + k, weights, layer->depth % 16);
        mote_store_tile(layer, sum0, channel, out);
        mote_store_tile(layer, sum1, channel, out + layer->out_channels);
    }
}

/* Computes four channels of one pixel. The first row of its window starts at `x`. */
MOTE_INLINE void mote_depthwise_tile(const struct mote_layer_s8 *layer, const int8_t *x,
                                     struct mote_pitch rows, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.height.filter, width = layer->window.width.filter;
    const int8_t *weights = layer->weights + channel * layer->depth;
    int32_t sums[4] = {0, 0, 0, 0};
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        x += mote_step_to_row(&layer->window, rows, row);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const int8_t *tap = x + column * layer->out_channels + channel;
            MOTE_UNROLL
            for (int32_t n = 0; n < 4; n++) sums[n] += tap[n] * weights[n];
        }
    }
    mote_store_tile(layer, sums, channel, out);
}
