/* The innermost loops in plain C. No sum of an int8 layer overflows before its bias is added. */

MOTE_INLINE void mote_copy_bytes(int8_t *to, const int8_t *from, int32_t count) {
    memcpy(to, from, (size_t)count);
}

MOTE_INLINE void mote_fill_bytes(int8_t *to, int32_t value, int32_t count) {
    memset(to, value, (size_t)count);
}

MOTE_INLINE int32_t mote_dot8(const int8_t *x, const int8_t *weights, int32_t terms) {
    uint32_t sum = 0;
    MOTE_UNROLL
    for (int32_t term = 0; term < terms; term++) sum += (uint32_t)(x[term] * weights[term]);
    return (int32_t)sum;
}

MOTE_INLINE int64_t mote_dot16(const mote_int16 *x, const int8_t *weights, int32_t terms) {
    int64_t sum = 0;
    for (int32_t start = 0; start < terms; start += 256) {
        const int32_t stop = mote_min(start + 256, terms);
        int32_t part = 0; /* it holds 256 products */
        MOTE_UNROLL
        for (int32_t term = start; term < stop; term++) part += (int32_t)x[term] * weights[term];
        sum += part;
    }
    return sum;
}

/* Adds some terms of a chunk to the four sums of a tile. */
MOTE_INLINE void mote_add_chunk(int32_t sums[4], const int8_t *x, const int8_t *weights,
                                int32_t terms) {
    MOTE_UNROLL
    for (int32_t term = 0; term < terms; term++) {
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) sums[n] += x[term] * weights[16 * n + term];
    }
}

MOTE_INLINE void mote_finish4(const struct mote_layer8 *layer, const int32_t sums[4],
                              int32_t channel, int8_t *out) {
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) out[channel + n] = mote_output8(layer, sums[n], channel + n);
}

/* The tile at `channel` of one output pixel, from its patch `x`. */
MOTE_INLINE void mote_dense_tile(const struct mote_layer8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
    int32_t sums[4] = {0, 0, 0, 0};
    for (int32_t chunk = 0; chunk < layer->terms / 16; chunk++, x += 16, weights += 64) {
        mote_add_chunk(sums, x, weights, 16);
    }
    mote_add_chunk(sums, x, weights, layer->terms % 16);
    mote_finish4(layer, sums, channel, out);
}

/* The same for two pixels, each weight being loaded once. */
MOTE_INLINE void mote_add_chunks(int32_t one[4], int32_t other[4], const int8_t *first,
                                 const int8_t *second, const int8_t *weights, int32_t terms) {
    MOTE_UNROLL
    for (int32_t term = 0; term < terms; term++) {
        mote_add_chunk(one, first + term, weights + term, 1);
        mote_add_chunk(other, second + term, weights + term, 1);
    }
}

/* Every tile of two neighbouring output pixels, from their patches. `room` is four patches long,
   and its last quarter may be `first`. */
MOTE_INLINE void mote_pixel_pair(const struct mote_layer8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *room, int8_t *out) {
    (void)room;
    for (int32_t channel = 0; channel < (layer->outputs & ~3); channel += 4) {
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        int32_t one[4] = {0, 0, 0, 0}, other[4] = {0, 0, 0, 0}, term = 0;
        for (; term < (layer->terms & ~15); term += 16, weights += 64) {
            mote_add_chunks(one, other, first + term, second + term, weights, 16);
        }
        mote_add_chunks(one, other, first + term, second + term, weights, layer->terms % 16);
        mote_finish4(layer, one, channel, out);
        mote_finish4(layer, other, channel, out + layer->outputs);
    }
}

/* Four channels of one output pixel. The rows of its window start at `x`, `pitch` bytes apart. */
MOTE_INLINE void mote_depthwise_tile(const struct mote_layer8 *layer, const int8_t *x,
                                     int32_t pitch, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.down.filter, width = layer->window.across.filter;
    const int8_t *weights = layer->weights + channel * layer->terms;
    int32_t sums[4] = {0, 0, 0, 0};
    for (int32_t row = 0; row < height; row++) {
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const int8_t *tap = x + row * pitch + column * layer->outputs + channel;
            MOTE_UNROLL
            for (int32_t n = 0; n < 4; n++) sums[n] += tap[n] * weights[n];
        }
    }
    mote_finish4(layer, sums, channel, out);
}
