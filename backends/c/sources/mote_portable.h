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

/* Requantizes the accumulator of one channel, which already includes the bias. */
MOTE_INLINE int8_t mote_requantize_s8(const struct mote_output_stage *stage, uint32_t bits,
                                      int32_t channel) {
    int32_t sum = (int32_t)bits;
    if (!mote_only_shifts_right(stage)) return (int8_t)mote_requantize(stage, sum, channel);
    const int32_t i = channel * stage->per_channel, m = ((const int32_t *)stage->multipliers)[i];
#ifdef MOTE_HAS_THUMB1
    /* There is no 64-bit product, so SaturatingRoundingDoublingHighMul goes by 16-bit halves. */
    const uint32_t low = bits & 0xffff, m_low = (uint32_t)m & 0xffff;
    const int32_t cross = (sum >> 16) * (int32_t)m_low;
    const uint32_t rest = (low * m_low >> 16) + low * (uint32_t)(m >> 16) + (cross & 0x7fff);
    sum = 2 * (sum >> 16) * (m >> 16) + (cross >> 15) + (int32_t)(((rest >> 14) + 1) >> 1);
#else
    /* The doubled multiplier wraps to 2^32 less, so the sum is added once to make up for it. */
    const int64_t product = (int64_t)sum * mote_wrapping_left_shift(m, 1);
    sum += (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
    if (stage->rounding == MOTE_ROUND_DOUBLE_RIGHT) sum += sum >> 31;
    sum = ((sum >> ~stage->shifts[i]) + 2 * stage->zero_point + 1) >> 1;
    return (int8_t)mote_clamp(sum, stage->act_min, stage->act_max);
}

/* A core with eight registers works on fewer of a tile's channels at a time: this many for one
   pixel, and this many for a pair of pixels. */
#ifdef MOTE_HAS_THUMB1
enum { MOTE_CHANNELS = 2, MOTE_PAIRS = 1 };
#else
enum { MOTE_CHANNELS = 4, MOTE_PAIRS = 4 };
#endif

/* Accumulates the first `depth` values of a 16-byte block. */
MOTE_INLINE void mote_mac_block(uint32_t *sums, const int8_t *x, const int8_t *weights,
                                int32_t depth) {
    MOTE_UNROLL_BLOCK
    for (int32_t k = 0; k < depth; k++) {
        MOTE_UNROLL
        for (int32_t n = 0; n < MOTE_CHANNELS; n++) {
            sums[n] += (uint32_t)(x[k] * weights[16 * n + k]);
            MOTE_OPAQUE(sums[n]);
        }
    }
}

/* Computes the tile at `channel` of one output pixel, from its patch. */
MOTE_INLINE void mote_conv_tile(const struct mote_layer_s8 *layer, const int8_t *patch,
                                int32_t tile, int8_t *out) {
    for (int32_t channel = tile; channel < tile + 4; channel += MOTE_CHANNELS) {
        const int8_t *weights = mote_weights_of(layer, channel), *x = patch;
        uint32_t sums[MOTE_CHANNELS];
        MOTE_UNROLL
        for (int32_t n = 0; n < MOTE_CHANNELS; n++) sums[n] = (uint32_t)layer->bias[channel + n];
        for (; x != patch + (layer->depth & ~15); x += 16, weights += 64) {
            MOTE_OPAQUE(weights);
            mote_mac_block(sums, x, weights, 16);
        }
        mote_mac_block(sums, x, weights, layer->depth % 16);
        MOTE_UNROLL
        for (int32_t n = 0; n < MOTE_CHANNELS; n++) {
            out[channel + n] = mote_requantize_s8(&layer->stage, sums[n], channel + n);
        }
    }
}

/* A word holds two pixels' inputs, so one multiplication serves both. The sum of two products, plus
   this offset, fits in each unsigned half. `highs` sums the upper halves, and `sums` whole words. */
enum { MOTE_HALF_OFFSET = 2 * 127 * 128 };

MOTE_INLINE void mote_mac_pairs(uint32_t *sums, uint32_t *highs, const mote_uint32 *x,
                                const int8_t *weights, int32_t depth) {
    MOTE_UNROLL_BLOCK
    for (int32_t k = 0; k < depth; k += 2) {
        MOTE_UNROLL
        for (int32_t n = 0; n < MOTE_PAIRS; n++) {
            const uint32_t halves = x[k] * (uint32_t)weights[16 * n + k] +
                                    x[k + 1] * (uint32_t)weights[16 * n + k + 1] +
                                    MOTE_HALF_OFFSET * 0x10001u;
            sums[n] += halves;
            highs[n] += halves >> 16;
            MOTE_OPAQUE(sums[n]);
            MOTE_OPAQUE(highs[n]);
        }
    }
}

/* Computes every tile of two adjacent output pixels from their patches. `scratch` is four patches
   long, and its last quarter may be `first`. */
MOTE_INLINE void mote_conv_two_pixels(const struct mote_layer_s8 *layer, const int8_t *first,
                                      const int8_t *second, int8_t *scratch, int8_t *out) {
    const int32_t size = mote_patch_bytes(layer);
    mote_uint32 *const pairs = (mote_uint32 *)(void *)scratch;
    MOTE_UNROLL
    for (int32_t k = 0; k < size; k++) pairs[k] = (uint32_t)(first[k] + second[k] * 65536);
    for (int32_t channel = 0; channel < (layer->out_channels & ~3); channel += MOTE_PAIRS) {
        MOTE_OPAQUE(channel);
        const int8_t *weights = mote_weights_of(layer, channel);
        const mote_uint32 *x = pairs;
        uint32_t sums[MOTE_PAIRS] = {0}, highs[MOTE_PAIRS] = {0};
        for (; x != pairs + (size & ~15); x += 16, weights += 64) {
            MOTE_OPAQUE(x);
            MOTE_OPAQUE(weights);
            mote_mac_pairs(sums, highs, x, weights, 16);
        }
        mote_mac_pairs(sums, highs, x, weights, size % 16);
        MOTE_UNROLL
        for (int32_t n = 0; n < MOTE_PAIRS; n++) {
            const int32_t c = channel + n;
            const uint32_t bias = (uint32_t)layer->bias[c] - (uint32_t)size / 2 * MOTE_HALF_OFFSET;
            const int8_t low = mote_requantize_s8(&layer->stage, sums[n] - (highs[n] << 16) + bias, c);
            out[layer->out_channels + c] = mote_requantize_s8(&layer->stage, highs[n] + bias, c);
            out[c] = low;
        }
    }
}

/* Computes four channels of one pixel. The first row of its window starts at `x`. */
MOTE_INLINE void mote_depthwise_tile(const struct mote_layer_s8 *layer, const int8_t *x,
                                     struct mote_pitch rows, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.height.filter, width = layer->window.width.filter;
    MOTE_OPAQUE(channel);
    const int8_t *weights = layer->weights + channel * layer->depth;
    const uint32_t *bias = (const uint32_t *)layer->bias + channel;
    uint32_t sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    x += channel;
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        x += mote_step_to_row(&layer->window, rows, row);
        MOTE_OPAQUE(x);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            MOTE_UNROLL
            for (int32_t n = 0; n < 4; n++) {
                sums[n] += (uint32_t)(x[column * layer->out_channels + n] * weights[n]);
                MOTE_OPAQUE(sums[n]);
            }
        }
    }
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) {
        out[channel + n] = mote_requantize_s8(&layer->stage, sums[n], channel + n);
    }
}
