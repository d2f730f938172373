/* Microkernels for Helium, on a Cortex-M55 or M85. VMLADAVA accumulates sixteen products of bytes,
   and requantization works on four channels at once.

   The statements are volatile, or GCC hoists one whose addresses never change out of its loop.
   mote_portable.h says what each function does. */
/* A DLSTP/LETP loop has no overhead, and predicates away the lanes past its end. */
MOTE_INLINE int32_t mote_dot_s8(const int8_t *x, const int8_t *weights, int32_t depth) {
    int32_t sum = 0;
    __asm__ volatile(
            "   dlstp.8 lr, %[depth]\n"
            "1: vldrb.8 q0, [%[x]], #16\n"
            "   vldrb.8 q1, [%[weights]], #16\n"
            "   vmladava.s8 %[sum], q0, q1\n"
            "   letp lr, 1b"
            : [sum] "+Te"(sum), [x] "+r"(x), [weights] "+r"(weights)
            : [depth] "r"(depth)
            : "q0", "q1", "lr", "memory");
    return sum;
}

MOTE_INLINE int64_t mote_dot_s16(const mote_int16 *x, const int8_t *weights, int32_t depth) {
    int64_t sum = 0;
    for (int32_t start = 0; start < depth; start += 256) {
        int32_t part = 0; /* 256 products cannot overflow it. */
        __asm__ volatile(
                "   dlstp.16 lr, %[depth]\n"
                "1: vldrh.16 q0, [%[x]], #16\n"
                "   vldrb.s16 q1, [%[weights]], #8\n"
                "   vmladava.s16 %[part], q0, q1\n"
                "   letp lr, 1b"
                : [part] "+Te"(part), [x] "+r"(x), [weights] "+l"(weights)
                : [depth] "r"(mote_min(depth - start, 256))
                : "q0", "q1", "lr", "memory");
        sum += part;
    }
    return sum;
}

MOTE_INLINE int mote_is_double_rounding(const struct mote_output_stage *stage) {
    if (stage->rounding == MOTE_ROUND_DOUBLE && stage->upward_channels) return 0;
    return mote_only_shifts_right(stage) || stage->rounding == MOTE_ROUND_DOUBLE ||
           stage->rounding == MOTE_ROUND_DOUBLE_UP;
}

/* Does mote_apply_multiplier for four channels, with double rounding. */
MOTE_INLINE int32x4_t mote_apply_multiplier4(const struct mote_output_stage *stage, int32x4_t sums,
                                    int32_t channel) {
    const int32_t *multipliers = (const int32_t *)stage->multipliers;
    const int away =
        stage->rounding == MOTE_ROUND_DOUBLE || stage->rounding == MOTE_ROUND_DOUBLE_RIGHT;
    if (!stage->per_channel) {
        const int32_t shift = stage->shifts[0];
        sums = vqrdmulhq_n_s32(shift > 0 ? vshlq_r_s32(sums, shift) : sums, multipliers[0]);
        if (shift >= 0) return sums;
        return vrshlq_n_s32(away ? vaddq_s32(sums, vshrq_n_s32(sums, 31)) : sums, shift);
    }
    int32x4_t shifts = vldrbq_s32(stage->shifts + channel);
    if (!mote_only_shifts_right(stage)) {
        sums = vshlq_s32(sums, vmaxq_s32(shifts, vdupq_n_s32(0)));
        shifts = vminq_s32(shifts, vdupq_n_s32(0));
    }
    sums = vqrdmulhq_s32(sums, vldrwq_s32(multipliers + channel));
    if (away) sums = vaddq_s32(sums, vshrq_n_s32(vandq_s32(sums, shifts), 31));
    return vrshlq_s32(sums, shifts);
}

/* Requantizes and stores four accumulators, which already include the bias. */
MOTE_INLINE void mote_store_tile(const struct mote_output_stage *stage, int32x4_t sums,
                                 int32_t channel, int8_t *out) {
    if (!mote_is_double_rounding(stage)) {
        int32_t lanes[4];
        vstrwq_s32(lanes, sums);
        for (int32_t n = 0; n < 4; n++) {
            out[n] = (int8_t)mote_requantize(stage, lanes[n], channel + n);
        }
        return;
    }
    sums = vqaddq_n_s32(mote_apply_multiplier4(stage, sums, channel), stage->zero_point);
    vstrbq_s32(out, vminq_s32(vmaxq_s32(sums, vdupq_n_s32(stage->act_min)),
                              vdupq_n_s32(stage->act_max)));
}

/* The sums must be in even registers, and GCC 12 fails to allocate four of those itself. */
MOTE_INLINE int32x4_t mote_tile_sums(const int8_t *x, const int8_t *weights, int32_t depth) {
    int32x4_t sums;
    __asm__ volatile(
            "   movs r0, #0\n"
            "   movs r2, #0\n"
            "   movs r4, #0\n"
            "   mov r12, #0\n"
            "   dlstp.8 lr, %[depth]\n"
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
            : [depth] "r"(depth)
            : "r0", "r2", "r4", "r12", "lr", "q0", "q1", "cc", "memory");
    return sums;
}

MOTE_INLINE void mote_conv_tile(const struct mote_layer_s8 *layer, const int8_t *x, int32_t channel,
                                 int8_t *out) {
    const int32x4_t sums =
        mote_tile_sums(x, layer->weights + channel * mote_row_bytes(layer), layer->depth);
    mote_store_tile(&layer->stage, vaddq_s32(sums, vldrwq_s32(layer->bias + channel)), channel,
                 out + channel);
}

MOTE_INLINE void mote_conv_two_pixels(const struct mote_layer_s8 *layer, const int8_t *first,
                                 const int8_t *second, int8_t *scratch, int8_t *out) {
    (void)scratch;
    for (int32_t channel = 0; channel < (layer->out_channels & ~3); channel += 4) {
        MOTE_OPAQUE(channel);
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        const int32x4_t sum0 = mote_tile_sums(first, weights, layer->depth);
        const int32x4_t sum1 = mote_tile_sums(second, weights, layer->depth);
        const int32x4_t bias = vldrwq_s32(layer->bias + channel);
        mote_store_tile(&layer->stage, vaddq_s32(sum0, bias), channel, out + channel);
        mote_store_tile(&layer->stage, vaddq_s32(sum1, bias), channel,
                     out + layer->out_channels + channel);
    }
}

MOTE_INLINE void mote_depthwise_tile(const struct mote_layer_s8 *layer, const int8_t *x,
                                     struct mote_pitch rows, int32_t channel, int8_t *out) {
    const int32_t height = layer->window.height.filter, width = layer->window.width.filter;
    MOTE_OPAQUE(channel);
    const int8_t *weights = layer->weights + channel * layer->depth;
    int32x4_t sums = vldrwq_s32(layer->bias + channel);
    x += channel;
    MOTE_UNROLL
    for (int32_t row = 0; row < height; row++) {
        x += mote_step_to_row(&layer->window, rows, row);
        MOTE_OPAQUE(x);
        MOTE_UNROLL
        for (int32_t column = 0; column < width; column++) {
            /* This is one statement, or GCC does all products first and runs out of registers. */
            __asm__ volatile("vldrb.s32 q0, [%[weights]], #4\n"
                             "vmul.i32 q0, q0, %q[values]\n"
                             "vadd.i32 %q[sums], %q[sums], q0"
                             : [sums] "+w"(sums), [weights] "+l"(weights)
                             : [values] "w"(vldrbq_s32(x + column * layer->out_channels))
                             : "q0");
        }
    }
    mote_store_tile(&layer->stage, sums, channel, out + channel);
}
