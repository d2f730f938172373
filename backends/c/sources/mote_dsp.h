/* Microkernels for the DSP instructions of a Cortex-M4, M7 or M33. SXTB16 sign-extends the even or
   the odd bytes of a word to two halfwords, and SMLAD accumulates two products of halfwords.

   The statements are volatile to keep their order. Otherwise GCC loads early and runs out of
   registers. mote_portable.h says what each function does. */

MOTE_INLINE uint32_t mote_even_bytes(uint32_t word) {
    __asm__ volatile("sxtb16 %0, %1" : "=r"(word) : "r"(word));
    return word;
}

MOTE_INLINE uint32_t mote_odd_bytes(uint32_t word) {
    __asm__ volatile("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

/* sum += a * b, for the halfwords that the instruction names. */
#define MOTE_MAC(instruction, sum, a, b) \
    __asm__ volatile(instruction " %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b))

/* Accumulates the four halfwords of `even` and `odd` times the four bytes of `word`. */
MOTE_INLINE int32_t mote_mac4(int32_t sum, uint32_t even, uint32_t odd, uint32_t word) {
    MOTE_MAC("smlad", sum, even, mote_even_bytes(word));
    MOTE_MAC("smlad", sum, odd, mote_odd_bytes(word));
    return sum;
}

MOTE_INLINE int32_t mote_dot_s8(const int8_t *x, const int8_t *weights, int32_t depth) {
    const int32_t bulk = depth & ~3;
    int32_t sum = 0, k = 0;
    MOTE_UNROLL
    for (; k < bulk; k += 4) {
        const uint32_t word = mote_read_word(x + k, 0), even = mote_even_bytes(word);
        sum = mote_mac4(sum, even, mote_odd_bytes(word), mote_read_word(weights + k, 0));
    }
    for (; k < depth; k++) sum = mote_wrapping_add(sum, x[k] * weights[k]);
    return sum;
}

MOTE_INLINE int64_t mote_dot_s16(const mote_int16 *x, const int8_t *weights, int32_t depth) {
    const int32_t bulk = depth & ~3;
    int64_t sum = 0;
    int32_t k = 0;
    MOTE_UNROLL
    for (; k < bulk; k += 4) {
        const uint32_t low = mote_read_word(x + k, 0), high = mote_read_word(x + k + 2, 0);
        const uint32_t word = mote_read_word(weights + k, 0);
        uint32_t even, odd;
        __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(even) : "r"(low), "r"(high));
        __asm__("pkhtb %0, %2, %1, asr #16" : "=r"(odd) : "r"(low), "r"(high));
        __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(even), "r"(mote_even_bytes(word)));
        __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(odd), "r"(mote_odd_bytes(word)));
    }
    for (; k < depth; k++) sum += x[k] * weights[k];
    return sum;
}

/* Requantizes the accumulator of one channel, which already includes the bias. */
MOTE_INLINE int8_t mote_requantize_s8(const struct mote_output_stage *stage, int32_t sum,
                                      int32_t channel) {
    if (!mote_only_shifts_right(stage)) return (int8_t)mote_requantize(stage, sum, channel);
    const int32_t i = channel * stage->per_channel;
    /* The doubled multiplier wraps to 2^32 less, so SMMLAR adds the sum once to make up for it. */
    const uint32_t doubled = 2 * ((const uint32_t *)stage->multipliers)[i];
    __asm__("smmlar %0, %1, %2, %1" : "=r"(sum) : "r"(sum), "r"(doubled));
    if (stage->rounding == MOTE_ROUND_DOUBLE_RIGHT) sum += sum >> 31;
    sum = (sum >> ~stage->shifts[i]) + 2 * stage->zero_point + 1; /* SSAT drops the last bit. */
    __asm__("ssat %0, #8, %1, asr #1" : "=r"(sum) : "r"(sum));
    if (stage->act_min > INT8_MIN) sum = mote_max(sum, stage->act_min);
    return (int8_t)(stage->act_max < INT8_MAX ? mote_min(sum, stage->act_max) : sum);
}

MOTE_INLINE void mote_store_tile(const struct mote_layer_s8 *layer, const int32_t sums[4],
                                 int32_t channel, int8_t *out) {
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) {
        out[channel + n] = mote_requantize_s8(&layer->stage, sums[n], channel + n);
    }
}

/* Accumulates the first `words` words of a 16-byte block into a tile's four sums. */
MOTE_INLINE void mote_mac_words(int32_t sums[4], const int8_t *x, const int8_t *weights,
                                int32_t words, int is_aligned) {
    MOTE_UNROLL
    for (int32_t i = 0; i < words; i++, weights += 4) {
        const uint32_t word = mote_read_word(x + 4 * i, is_aligned);
        const uint32_t even = mote_even_bytes(word), odd = mote_odd_bytes(word);
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) {
            sums[n] = mote_mac4(sums[n], even, odd, mote_read_word(weights + 16 * n, 1));
        }
    }
}

MOTE_INLINE void mote_conv_tile(const struct mote_layer_s8 *layer, const int8_t *x, int32_t channel,
                                int8_t *out) {
    const int32_t *bias = layer->bias + channel, tail = layer->depth & 12;
    const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
    int32_t sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    for (const int8_t *const end = x + (layer->depth & ~15); x != end; x += 16, weights += 64) {
        MOTE_OPAQUE(weights);
        mote_mac_words(sums, x, weights, 4, layer->is_aligned);
    }
    mote_mac_words(sums, x, weights, tail / 4, layer->is_aligned);
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) {
        const int32_t last = mote_dot_s8(x + tail, weights + 16 * n + tail, layer->depth & 3);
        sums[n] = mote_wrapping_add(sums[n], last);
    }
    mote_store_tile(layer, sums, channel, out);
}

/* Does the same for two channels of two pixels, whose widened inputs are interleaved in `x`. */
MOTE_INLINE void mote_mac_widened_words(int32_t sums[4], const mote_uint32 *x,
                                        const int8_t *weights, int32_t words) {
    MOTE_UNROLL
    for (int32_t i = 0; i < words; i++, x += 4, weights += 4) {
        const uint32_t halfwords[4] = {x[0], x[1], x[2], x[3]};
        MOTE_UNROLL
        for (int32_t n = 0; n < 2; n++) {
            const uint32_t word = mote_read_word(weights + 16 * n, 1), even = mote_even_bytes(word);
            MOTE_MAC("smlad", sums[2 * n], halfwords[0], even);
            MOTE_MAC("smlad", sums[2 * n + 1], halfwords[2], even);
            const uint32_t odd = mote_odd_bytes(word);
            MOTE_MAC("smlad", sums[2 * n], halfwords[1], odd);
            MOTE_MAC("smlad", sums[2 * n + 1], halfwords[3], odd);
        }
    }
}

/* Both patches are widened once, into `scratch`, and each weight is widened once for both. */
MOTE_INLINE void mote_conv_two_pixels(const struct mote_layer_s8 *layer, const int8_t *first,
                                      const int8_t *second, int8_t *scratch, int8_t *out) {
    const int32_t size = mote_patch_bytes(layer), out_channels = layer->out_channels;
    mote_uint32 *const wide = (mote_uint32 *)(void *)scratch;
    MOTE_UNROLL
    for (int32_t k = 0; k < size; k += 4) {
        const uint32_t x0 = mote_read_word(first + k, layer->is_aligned),
                       x1 = mote_read_word(second + k, layer->is_aligned);
        const uint32_t halfwords[4] = {mote_even_bytes(x0), mote_odd_bytes(x0), mote_even_bytes(x1),
                                       mote_odd_bytes(x1)};
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) wide[k + n] = halfwords[n];
    }
    for (int32_t channel = 0; channel < (out_channels & ~3); channel += 2) {
        MOTE_OPAQUE(channel);
        const int32_t *bias = layer->bias + channel;
        const int8_t *weights =
            layer->weights + (channel & ~3) * mote_row_bytes(layer) + (channel & 2) * 16;
        const mote_uint32 *x = wide, *const end = wide + (size & ~15);
        int32_t sums[4] = {bias[0], bias[0], bias[1], bias[1]};
        for (; x != end; x += 16, weights += 64) {
            MOTE_OPAQUE(x);
            MOTE_OPAQUE(weights);
            mote_mac_widened_words(sums, x, weights, 4);
        }
        mote_mac_widened_words(sums, x, weights, size % 16 / 4);
        MOTE_UNROLL
        for (int32_t n = 0; n < 2; n++) {
            const int8_t result = mote_requantize_s8(&layer->stage, sums[2 * n], channel + n);
            out[out_channels + channel + n] =
                mote_requantize_s8(&layer->stage, sums[2 * n + 1], channel + n);
            out[channel + n] = result;
        }
    }
}

MOTE_INLINE void mote_depthwise_tile(const struct mote_layer_s8 *layer, const int8_t *x,
                                     struct mote_pitch rows, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.height.filter, width = layer->window.width.filter;
    MOTE_OPAQUE(channel);
    const int32_t *bias = layer->bias + channel, channels = layer->out_channels;
    const int8_t *weights = layer->weights + channel * layer->depth;
    int32_t sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    x += channel;
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        x += mote_step_to_row(&layer->window, rows, row);
        MOTE_OPAQUE(x);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const uint32_t values = mote_read_word(x + column * channels, layer->is_aligned),
                           word = mote_read_word(weights, 1);
            uint32_t input_pair = mote_even_bytes(values), weight_pair = mote_even_bytes(word);
            MOTE_MAC("smlabb", sums[0], input_pair, weight_pair);
            MOTE_MAC("smlatt", sums[2], input_pair, weight_pair);
            input_pair = mote_odd_bytes(values), weight_pair = mote_odd_bytes(word);
            MOTE_MAC("smlabb", sums[1], input_pair, weight_pair);
            MOTE_MAC("smlatt", sums[3], input_pair, weight_pair);
        }
    }
    mote_store_tile(layer, sums, channel, out);
}
