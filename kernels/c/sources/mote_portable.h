/* The innermost loops in plain C. No sum of an int8 layer overflows before its bias is added. */

enum { MOTE_PAIR_CHANNELS = 2 }; /* in a tile of mote_pixel_pair */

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

/* Four channels of one output pixel, from its patch `x`. */
MOTE_INLINE void mote_dense_tile(const struct mote_layer8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int32_t row = mote_row_bytes(layer);
    const int8_t *weights = layer->weights + channel * row, *const end = x + layer->terms;
    int32_t a = 0, b = 0, c = 0, d = 0;
    MOTE_UNROLL
    for (; x != end; x++, weights++) {
        a += *x * weights[0];
        b += *x * weights[row];
        c += *x * weights[2 * row];
        d += *x * weights[3 * row];
    }
    out[channel] = mote_output8(layer, a, channel);
    out[channel + 1] = mote_output8(layer, b, channel + 1);
    out[channel + 2] = mote_output8(layer, c, channel + 2);
    out[channel + 3] = mote_output8(layer, d, channel + 3);
}

/* Two neighbouring output pixels, from their patches. It does the channels that fill whole tiles.
   `room` has four bytes for each byte of a row of weights, and its last quarter may be `first`. */
MOTE_INLINE void mote_pixel_pair(const struct mote_layer8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *room, int8_t *out) {
    const int32_t row = mote_row_bytes(layer), terms = layer->terms, outputs = layer->outputs;
    (void)room;
    for (int32_t channel = 0; channel < (outputs & ~1); channel += 2) {
        const int8_t *weights = layer->weights + channel * row;
        int32_t a = 0, b = 0, c = 0, d = 0;
        MOTE_UNROLL
        for (int32_t term = 0; term < terms; term++) {
            a += first[term] * weights[term];
            b += second[term] * weights[term];
            c += first[term] * weights[row + term];
            d += second[term] * weights[row + term];
        }
        out[channel] = mote_output8(layer, a, channel);
        out[outputs + channel] = mote_output8(layer, b, channel);
        out[channel + 1] = mote_output8(layer, c, channel + 1);
        out[outputs + channel + 1] = mote_output8(layer, d, channel + 1);
    }
}

/* Four channels of one output pixel. The rows of its window start at `x`, `pitch` bytes apart. */
MOTE_INLINE void mote_depthwise_tile(const struct mote_layer8 *layer, const int8_t *x,
                                     int32_t pitch, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.down.filter, width = layer->window.across.filter;
    const int8_t *weights = layer->weights + channel * layer->terms;
    int32_t a = 0, b = 0, c = 0, d = 0;
    for (int32_t row = 0; row < height; row++) {
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const int8_t *tap = x + row * pitch + column * layer->outputs + channel;
            a += tap[0] * weights[0];
            b += tap[1] * weights[1];
            c += tap[2] * weights[2];
            d += tap[3] * weights[3];
        }
    }
    out[channel] = mote_output8(layer, a, channel);
    out[channel + 1] = mote_output8(layer, b, channel + 1);
    out[channel + 2] = mote_output8(layer, c, channel + 2);
    out[channel + 3] = mote_output8(layer, d, channel + 3);
}
