/* The innermost loops for Helium, on a Cortex-M55 or M85. VMLADAVA adds sixteen products of bytes
   to one sum, and output stages work on four channels at once.

   mote_portable.h says what each function does. */
#include <arm_mve.h>

#define MOTE_HAS_HELIUM

enum { MOTE_PAIR_CHANNELS = 4 }; /* in a tile of mote_pixel_pair */

MOTE_INLINE void mote_copy_bytes(int8_t *to, const int8_t *from, int32_t count) {
    const int32_t whole = count & ~15;
    MOTE_UNROLL
    for (int32_t at = 0; at < whole; at += 16) vstrbq_s8(to + at, vldrbq_s8(from + at));
    if (count == whole) return;
    const mve_pred16_t rest = (mve_pred16_t)((1 << (count - whole)) - 1);
    vstrbq_p_s8(to + whole, vldrbq_z_s8(from + whole, rest), rest);
}

MOTE_INLINE void mote_fill_bytes(int8_t *to, int32_t value, int32_t count) {
    const int32_t whole = count & ~15;
    const int8x16_t bytes = vdupq_n_s8((int8_t)value);
    MOTE_UNROLL
    for (int32_t at = 0; at < whole; at += 16) vstrbq_s8(to + at, bytes);
    if (count > whole) vstrbq_p_s8(to + whole, bytes, (mve_pred16_t)((1 << (count - whole)) - 1));
}

/* A loop from DLSTP to LETP costs nothing to repeat, and masks the lanes beyond its last term. */
MOTE_INLINE int32_t mote_dot8(const int8_t *x, const int8_t *weights, int32_t terms) {
    int32_t sum = 0;
    __asm__("   dlstp.8 lr, %[terms]\n"
            "1: vldrb.8 q0, [%[x]], #16\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 %[sum], q0, q1\n"
            "   letp lr, 1b"
            : [sum] "+Te"(sum), [x] "+r"(x), [weights] "+r"(weights)
            : [terms] "r"(terms)
            : "q0", "q1", "lr", "memory");
    return sum;
}

MOTE_INLINE int64_t mote_dot16(const mote_int16 *x, const int8_t *weights, int32_t terms) {
    int64_t sum = 0;
    for (int32_t start = 0; start < terms; start += 256) {
        int32_t part = 0; /* it holds 256 products */
        __asm__("   dlstp.16 lr, %[terms]\n"
                "1: vldrh.16 q0, [%[x]], #16\n"
                "   vldrb.s16 q1, [%[weights]], #8\n"
                "   vmladava.s16 %[part], q0, q1\n"
                "   letp lr, 1b"
                : [part] "+Te"(part), [x] "+r"(x), [weights] "+l"(weights)
                : [terms] "r"(mote_min(terms - start, 256))
                : "q0", "q1", "lr", "memory");
        sum += part;
    }
    return sum;
}

MOTE_INLINE int mote_rounds_twice(const struct mote_stage *stage) {
    return mote_shifts_right(stage) || stage->rounding == MOTE_TWICE || stage->rounding == MOTE_TWICE_UP;
}

/* mote_rescale for four channels, where the stage rounds twice. */
MOTE_INLINE int32x4_t mote_rescale4(const struct mote_stage *stage, int32x4_t sums,
                                    int32_t channel) {
    const int32_t *multipliers = (const int32_t *)stage->multipliers;
    const int away = stage->rounding == MOTE_TWICE || stage->rounding == MOTE_TWICE_RIGHT;
    if (!stage->per_channel) {
        const int32_t shift = stage->shifts[0];
        sums = vqrdmulhq_n_s32(shift > 0 ? vshlq_r_s32(sums, shift) : sums, multipliers[0]);
        if (shift >= 0) return sums;
        return vrshlq_n_s32(away ? vaddq_s32(sums, vshrq_n_s32(sums, 31)) : sums, shift);
    }
    int32x4_t shifts = vldrbq_s32(stage->shifts + channel);
    if (!mote_shifts_right(stage)) {
        sums = vshlq_s32(sums, vmaxq_s32(shifts, vdupq_n_s32(0)));
        shifts = vminq_s32(shifts, vdupq_n_s32(0));
    }
    sums = vqrdmulhq_s32(sums, vldrwq_s32(multipliers + channel));
    if (away) sums = vaddq_s32(sums, vshrq_n_s32(vandq_s32(sums, shifts), 31));
    return vrshlq_s32(sums, shifts);
}

/* Stores the outputs of four channels, from their sums with the bias. */
MOTE_INLINE void mote_finish4(const struct mote_stage *stage, int32x4_t sums, int32_t channel,
                              int8_t *out) {
    if (!mote_rounds_twice(stage)) {
        int32_t lanes[4];
        vstrwq_s32(lanes, sums);
        for (int32_t n = 0; n < 4; n++) {
            out[n] = (int8_t)mote_requantize(stage, lanes[n], channel + n);
        }
        return;
    }
    sums = vqaddq_n_s32(mote_rescale4(stage, sums, channel), stage->zero_point);
    vstrbq_s32(out, vminq_s32(vmaxq_s32(sums, vdupq_n_s32(stage->low)), vdupq_n_s32(stage->high)));
}

MOTE_INLINE void mote_dense_tile(const struct mote_layer8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int32_t row = mote_row_bytes(layer);
    const int8_t *w0 = layer->weights + channel * row, *w1 = w0 + row, *w2 = w1 + row, *w3 = w2 + row;
    int32_t a = 0, b = 0, c = 0, d = 0;
    int32x4_t sums;
    __asm__("   dlstp.8 lr, %[terms]\n"
            "1: vldrb.8 q0, [%[x]], #16\n"
            "   vldrb.8 q1, [%[w0]], #16\n"
            "   vmladava.s8 %[a], q0, q1\n"
            "   vldrb.8 q1, [%[w1]], #16\n"
            "   vmladava.s8 %[b], q0, q1\n"
            "   vldrb.8 q1, [%[w2]], #16\n"
            "   vmladava.s8 %[c], q0, q1\n"
            "   vldrb.8 q1, [%[w3]], #16\n"
            "   vmladava.s8 %[d], q0, q1\n"
            "   letp lr, 1b\n"
            "   vmov %q[sums][2], %q[sums][0], %[a], %[c]\n"
            "   vmov %q[sums][3], %q[sums][1], %[b], %[d]"
            : [a] "+Te"(a), [b] "+Te"(b), [c] "+Te"(c), [d] "+Te"(d), [x] "+r"(x), [w0] "+r"(w0),
              [w1] "+r"(w1), [w2] "+r"(w2), [w3] "+r"(w3), [sums] "=w"(sums)
            : [terms] "r"(layer->terms)
            : "q0", "q1", "lr", "memory");
    sums = vaddq_s32(sums, vldrwq_s32(layer->bias + channel));
    mote_finish4(&layer->stage, sums, channel, out + channel);
}

MOTE_INLINE void mote_pixel_pair(const struct mote_layer8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *room, int8_t *out) {
    const int32_t whole = layer->outputs & ~3;
    (void)room;
    for (int32_t channel = 0; channel < whole; channel += 4) {
        mote_dense_tile(layer, first, channel, out);
        mote_dense_tile(layer, second, channel, out + layer->outputs);
    }
}

MOTE_INLINE void mote_depthwise_tile(const struct mote_layer8 *layer, const int8_t *x,
                                     int32_t pitch, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.down.filter, width = layer->window.across.filter;
    const int8_t *weights = layer->weights + channel * layer->terms;
    int32x4_t sums = vldrwq_s32(layer->bias + channel);
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++, weights += 4) {
            const int8_t *tap = x + row * pitch + column * layer->outputs + channel;
            sums = vaddq_s32(sums, vmulq_s32(vldrbq_s32(tap), vldrbq_s32(weights)));
        }
    }
    mote_finish4(&layer->stage, sums, channel, out + channel);
}
