/* The innermost loops for Helium, on a Cortex-M55 or M85. VMLADAVA adds sixteen products of bytes
   to one sum, and output stages work on four channels at once.

   The statements are volatile, or GCC takes one whose addresses never change out of its loop.
   mote_portable.h says what each function does. */
#include <arm_mve.h>

#define MOTE_HAS_HELIUM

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
    __asm__ volatile(
            "   dlstp.8 lr, %[terms]\n"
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
        __asm__ volatile(
                "   dlstp.16 lr, %[terms]\n"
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
    if (stage->rounding == MOTE_TWICE && stage->upward_channels) return 0;
    return mote_shifts_right(stage) || stage->rounding == MOTE_TWICE ||
           stage->rounding == MOTE_TWICE_UP;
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

/* The sums must be in even registers, and GCC 12 fails when it is left to find four. */
MOTE_INLINE int32x4_t mote_tile_sums(const int8_t *x, const int8_t *weights, int32_t terms) {
    int32x4_t sums;
    __asm__ volatile(
            "   movs r0, #0\n"
            "   movs r2, #0\n"
            "   movs r4, #0\n"
            "   mov r12, #0\n"
            "   dlstp.8 lr, %[terms]\n"
            "1: vldrb.8 q0, [%[x]], #16\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 r0, q0, q1\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 r2, q0, q1\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 r4, q0, q1\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 r12, q0, q1\n"
            "   letp lr, 1b\n"
            "   vmov %q[sums][2], %q[sums][0], r0, r4\n"
            "   vmov %q[sums][3], %q[sums][1], r2, r12"
            : [x] "+r"(x), [weights] "+r"(weights), [sums] "=w"(sums)
            : [terms] "r"(terms)
            : "r0", "r2", "r4", "r12", "lr", "q0", "q1", "cc", "memory");
    return sums;
}

MOTE_INLINE void mote_dense_tile(const struct mote_layer8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int32x4_t sums =
        mote_tile_sums(x, layer->weights + channel * mote_row_bytes(layer), layer->terms);
    mote_finish4(&layer->stage, vaddq_s32(sums, vldrwq_s32(layer->bias + channel)), channel,
                 out + channel);
}

MOTE_INLINE void mote_pixel_pair(const struct mote_layer8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *room, int8_t *out) {
    (void)room;
    for (int32_t channel = 0; channel < (layer->outputs & ~3); channel += 4) {
        MOTE_OPAQUE(channel);
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        const int32x4_t one = mote_tile_sums(first, weights, layer->terms);
        const int32x4_t other = mote_tile_sums(second, weights, layer->terms);
        const int32x4_t bias = vldrwq_s32(layer->bias + channel);
        mote_finish4(&layer->stage, vaddq_s32(one, bias), channel, out + channel);
        mote_finish4(&layer->stage, vaddq_s32(other, bias), channel,
                     out + layer->outputs + channel);
    }
}

MOTE_INLINE void mote_depthwise_tile(const struct mote_layer8 *layer, const int8_t *x,
                                     int32_t pitch, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.down.filter, width = layer->window.across.filter;
    MOTE_OPAQUE(channel);
    const int8_t *weights = layer->weights + channel * layer->terms;
    int32x4_t sums = vldrwq_s32(layer->bias + channel);
    x += channel;
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        if (row) x += pitch;
        MOTE_OPAQUE(x);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++) {
            /* In one statement, or GCC makes all products first, and runs out of registers. */
            __asm__ volatile("vldrb.s32 q0, [%[weights]], #4\n"
                             "vmul.i32 q0, q0, %q[values]\n"
                             "vadd.i32 %q[sums], %q[sums], q0"
                             : [sums] "+w"(sums), [weights] "+l"(weights)
                             : [values] "w"(vldrbq_s32(x + column * layer->outputs))
                             : "q0");
        }
    }
    mote_finish4(&layer->stage, sums, channel, out + channel);
}
