/* The innermost loops for the DSP instructions of a Cortex-M4, M7 or M33. SXTB16 widens the even or
   the odd bytes of a word to two halves, and SMLAD adds the products of two such pairs to a sum.

   The statements are volatile to keep their order. Otherwise GCC loads early, and runs out of
   registers. mote_portable.h says what each function does. */

MOTE_INLINE uint32_t mote_word(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, 4);
    return word;
}

MOTE_INLINE uint32_t mote_even_bytes(uint32_t word) {
    __asm__ volatile("sxtb16 %0, %1" : "=r"(word) : "r"(word));
    return word;
}

MOTE_INLINE uint32_t mote_odd_bytes(uint32_t word) {
    __asm__ volatile("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

/* sum += a * b, for the halves that the instruction names. */
#define MOTE_MAC(instruction, sum, a, b) \
    __asm__ volatile(instruction " %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b))

/* Four terms: the halves of `even` and `odd` times the bytes at `weights`. */
MOTE_INLINE int32_t mote_mac4(int32_t sum, uint32_t even, uint32_t odd, const int8_t *weights) {
    const uint32_t word = mote_word(weights);
    MOTE_MAC("smlad", sum, even, mote_even_bytes(word));
    MOTE_MAC("smlad", sum, odd, mote_odd_bytes(word));
    return sum;
}

/* A small C library moves single bytes, so the empty statements keep these from becoming calls. */
MOTE_INLINE void mote_copy_bytes(int8_t *to, const int8_t *from, int32_t count) {
    const int32_t whole = count & ~3;
    MOTE_UNROLL
    for (int32_t at = 0; at < whole; at += 4) {
        memcpy(to + at, from + at, 4);
        __asm__ volatile("");
    }
    if (count & 2) memcpy(to + whole, from + whole, 2);
    if (count & 1) to[count - 1] = from[count - 1];
}

MOTE_INLINE void mote_fill_bytes(int8_t *to, int32_t value, int32_t count) {
    const uint32_t word = (uint8_t)value * 0x01010101u;
    const int32_t whole = count & ~3;
    MOTE_UNROLL
    for (int32_t at = 0; at < whole; at += 4) {
        memcpy(to + at, &word, 4);
        __asm__ volatile("");
    }
    if (count & 2) memcpy(to + whole, &word, 2);
    if (count & 1) to[count - 1] = (int8_t)value;
}

MOTE_INLINE int32_t mote_dot8(const int8_t *x, const int8_t *weights, int32_t terms) {
    const int32_t whole = terms & ~3;
    int32_t sum = 0, term = 0;
    MOTE_UNROLL
    for (; term < whole; term += 4) {
        const uint32_t word = mote_word(x + term);
        sum = mote_mac4(sum, mote_even_bytes(word), mote_odd_bytes(word), weights + term);
    }
    for (; term < terms; term++) sum = mote_wrapping_add(sum, x[term] * weights[term]);
    return sum;
}

MOTE_INLINE int64_t mote_dot16(const mote_int16 *x, const int8_t *weights, int32_t terms) {
    const int32_t whole = terms & ~3;
    int64_t sum = 0;
    int32_t term = 0;
    MOTE_UNROLL
    for (; term < whole; term += 4) {
        const uint32_t low = mote_word(x + term), high = mote_word(x + term + 2);
        const uint32_t word = mote_word(weights + term);
        uint32_t even, odd;
        __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(even) : "r"(low), "r"(high));
        __asm__("pkhtb %0, %2, %1, asr #16" : "=r"(odd) : "r"(low), "r"(high));
        __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(even), "r"(mote_even_bytes(word)));
        __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(odd), "r"(mote_odd_bytes(word)));
    }
    for (; term < terms; term++) sum += x[term] * weights[term];
    return sum;
}

/* The output of one channel, from its sum with the bias. */
MOTE_INLINE int8_t mote_finish(const struct mote_stage *stage, int32_t sum, int32_t channel) {
    if (!mote_shifts_right(stage)) return (int8_t)mote_requantize(stage, sum, channel);
    const int32_t at = channel * stage->per_channel;
    /* Twice the multiplier wraps to 2^32 less, which adding the sum once more makes good. */
    const uint32_t doubled = 2 * ((const uint32_t *)stage->multipliers)[at];
    __asm__("smmlar %0, %1, %2, %1" : "=r"(sum) : "r"(sum), "r"(doubled));
    if (stage->rounding == MOTE_TWICE_RIGHT) sum += sum >> 31;
    sum = (sum >> ~stage->shifts[at]) + 2 * stage->zero_point + 1; /* with one bit to spare */
    __asm__("ssat %0, #8, %1, asr #1" : "=r"(sum) : "r"(sum));
    if (stage->low > INT8_MIN) sum = mote_max(sum, stage->low);
    return (int8_t)(stage->high < INT8_MAX ? mote_min(sum, stage->high) : sum);
}

MOTE_INLINE void mote_finish4(const struct mote_layer8 *layer, const int32_t sums[4],
                              int32_t channel, int8_t *out) {
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) {
        out[channel + n] = mote_finish(&layer->stage, sums[n], channel + n);
    }
}

/* Adds the first words of a chunk to the four sums of a tile. */
MOTE_INLINE void mote_add_words(int32_t sums[4], const int8_t *x, const int8_t *weights,
                                int32_t words) {
    MOTE_UNROLL
    for (int32_t at = 0; at < words; at++, weights += 4) {
        const uint32_t word = mote_word(x + 4 * at);
        const uint32_t even = mote_even_bytes(word), odd = mote_odd_bytes(word);
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) sums[n] = mote_mac4(sums[n], even, odd, weights + 16 * n);
    }
}

MOTE_INLINE void mote_dense_tile(const struct mote_layer8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int32_t *bias = layer->bias + channel, rest = layer->terms & 12;
    const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
    int32_t sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    for (const int8_t *const end = x + (layer->terms & ~15); x != end; x += 16, weights += 64) {
        MOTE_OPAQUE(weights);
        mote_add_words(sums, x, weights, 4);
    }
    mote_add_words(sums, x, weights, rest / 4);
    MOTE_UNROLL
    for (int32_t n = 0; n < 4; n++) {
        const int32_t last = mote_dot8(x + rest, weights + 16 * n + rest, layer->terms & 3);
        sums[n] = mote_wrapping_add(sums[n], last);
    }
    mote_finish4(layer, sums, channel, out);
}

/* The same for two channels of two pixels, whose widened values alternate in `x`. */
MOTE_INLINE void mote_add_wide_words(int32_t sums[4], const mote_uint32 *x, const int8_t *weights,
                                     int32_t words) {
    MOTE_UNROLL
    for (int32_t at = 0; at < words; at++, x += 4, weights += 4) {
        const uint32_t halves[4] = {x[0], x[1], x[2], x[3]};
        MOTE_UNROLL
        for (int32_t n = 0; n < 2; n++) {
            const uint32_t word = mote_word(weights + 16 * n), even = mote_even_bytes(word);
            MOTE_MAC("smlad", sums[2 * n], halves[0], even);
            MOTE_MAC("smlad", sums[2 * n + 1], halves[2], even);
            const uint32_t odd = mote_odd_bytes(word);
            MOTE_MAC("smlad", sums[2 * n], halves[1], odd);
            MOTE_MAC("smlad", sums[2 * n + 1], halves[3], odd);
        }
    }
}

/* Both patches are widened once, into `room`. Each weight is then widened once for two pixels. */
MOTE_INLINE void mote_pixel_pair(const struct mote_layer8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *room, int8_t *out) {
    const int32_t size = mote_patch_bytes(layer), outputs = layer->outputs;
    mote_uint32 *const wide = (mote_uint32 *)(void *)room;
    MOTE_UNROLL
    for (int32_t term = 0; term < size; term += 4) {
        const uint32_t one = mote_word(first + term), other = mote_word(second + term);
        const uint32_t halves[4] = {mote_even_bytes(one), mote_odd_bytes(one),
                                    mote_even_bytes(other), mote_odd_bytes(other)};
        MOTE_UNROLL
        for (int32_t n = 0; n < 4; n++) wide[term + n] = halves[n];
    }
    for (int32_t channel = 0; channel < (outputs & ~3); channel += 2) {
        MOTE_OPAQUE(channel);
        const int32_t *bias = layer->bias + channel;
        const int8_t *weights =
            layer->weights + (channel & ~3) * mote_row_bytes(layer) + (channel & 2) * 16;
        const mote_uint32 *x = wide, *const end = wide + (size & ~15);
        int32_t sums[4] = {bias[0], bias[0], bias[1], bias[1]};
        for (; x != end; x += 16, weights += 64) {
            MOTE_OPAQUE(x);
            MOTE_OPAQUE(weights);
            mote_add_wide_words(sums, x, weights, 4);
        }
        mote_add_wide_words(sums, x, weights, size % 16 / 4);
        MOTE_UNROLL
        for (int32_t n = 0; n < 2; n++) {
            const int8_t one = mote_finish(&layer->stage, sums[2 * n], channel + n);
            out[outputs + channel + n] = mote_finish(&layer->stage, sums[2 * n + 1], channel + n);
            out[channel + n] = one;
        }
    }
}

MOTE_INLINE void mote_depthwise_tile(const struct mote_layer8 *layer, const int8_t *x,
                                     int32_t pitch, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.down.filter, width = layer->window.across.filter;
    MOTE_OPAQUE(channel);
    const int32_t *bias = layer->bias + channel;
    const int8_t *weights = layer->weights + channel * layer->terms;
    int32_t sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    x += channel;
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        if (row) x += pitch;
        MOTE_OPAQUE(x);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const uint32_t values = mote_word(x + column * layer->outputs),
                           word = mote_word(weights);
            uint32_t pair = mote_even_bytes(values), factors = mote_even_bytes(word);
            MOTE_MAC("smlabb", sums[0], pair, factors);
            MOTE_MAC("smlatt", sums[2], pair, factors);
            pair = mote_odd_bytes(values), factors = mote_odd_bytes(word);
            MOTE_MAC("smlabb", sums[1], pair, factors);
            MOTE_MAC("smlatt", sums[3], pair, factors);
        }
    }
    mote_finish4(layer, sums, channel, out);
}
