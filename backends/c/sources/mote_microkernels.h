/* Chooses the int8 microkernels for this core from the compiler's macros. Define MOTE_PORTABLE to
   get plain C on any core. mote_portable.h says what each function does. */
#ifndef MOTE_MICROKERNELS_H
#define MOTE_MICROKERNELS_H

#include "mote_requantize.h"
#include "mote_window.h"

/* An int8 layer. The input zero point is folded into the bias, so the loops do not subtract it. */
struct mote_layer_s8 {
    struct mote_window window;
    int32_t out_channels;
    int32_t depth;     /* This is the length of one dot product. */
    int32_t pad_value; /* This is the input's zero point. */
    int32_t is_aligned; /* Every input pixel starts at a multiple of 4. The weights always do. */
    /* A tile is four output channels. Depthwise weights are [tiles][depth][4]. Other weights are
       padded with zeros to [tiles][depth / 16][4][16], and whole rows for leftover channels
       follow. */
    const int8_t *weights;
    const int32_t *bias;
    struct mote_output_stage stage;
};

MOTE_INLINE int32_t mote_row_bytes(const struct mote_layer_s8 *layer) {
    return (layer->depth + 15) & ~15;
}

/* Returns the first 16 weights of a channel that is in a tile. */
MOTE_INLINE const int8_t *mote_weights_of(const struct mote_layer_s8 *layer, int32_t channel) {
    return layer->weights + (channel & ~3) * mote_row_bytes(layer) + (channel & 3) * 16;
}

MOTE_INLINE int32_t mote_patch_bytes(const struct mote_layer_s8 *layer) {
    return (layer->depth + 3) & ~3;
}

MOTE_INLINE int mote_only_shifts_right(const struct mote_output_stage *stage) {
    return stage->rounding == MOTE_ROUND_DOUBLE_RIGHT ||
           stage->rounding == MOTE_ROUND_DOUBLE_RIGHT_UP;
}

/* Adds the bias to the accumulator of one channel, and requantizes it. */
MOTE_INLINE int8_t mote_bias_and_requantize(const struct mote_layer_s8 *layer, int32_t sum,
                                            int32_t channel) {
    sum = mote_wrapping_add(sum, layer->bias[channel]);
    return (int8_t)mote_requantize(&layer->stage, sum, channel);
}

/* Hides where a pointer came from. GCC would otherwise give each offset from it a register. */
#ifdef __GNUC__
#define MOTE_OPAQUE(pointer) __asm__ volatile("" : "+r"(pointer))
#else
#define MOTE_OPAQUE(pointer) (void)0
#endif

#if defined(MOTE_PORTABLE) || !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN)
#elif defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#define MOTE_HAS_HELIUM
#elif defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
#define MOTE_HAS_DSP
#elif defined(__thumb__) && !defined(__thumb2__)
#define MOTE_HAS_THUMB1
#endif

#ifdef __ARM_FEATURE_UNALIGNED
enum { MOTE_LOADS_UNALIGNED = 1 };
#else
enum { MOTE_LOADS_UNALIGNED = 0 };
#endif

/* Unless it is aligned, this is a load only where the compiler is told that the core allows it. */
MOTE_INLINE uint32_t mote_read_word(const void *bytes, int is_aligned) {
    if (is_aligned) return *(const MOTE_ALIGNED mote_uint32 *)bytes;
    uint32_t word;
    MOTE_MEMCPY(&word, bytes, 4);
    return word;
}

/* Copies inputs to a patch, or else pads it. A small C library's memcpy and memset go byte by
   byte, so MOTE_OPAQUE keeps these loops from becoming calls to them. */
MOTE_INLINE void mote_fill_patch(const struct mote_layer_s8 *layer, int8_t *to, const int8_t *from,
                                 int is_padding, int32_t count) {
    const int8_t pad = (int8_t)layer->pad_value;
    int32_t i = 0;
#ifdef MOTE_HAS_HELIUM
    MOTE_UNROLL
    for (; i < (count & ~15); i += 16) {
        vstrbq_s8(to + i, is_padding ? vdupq_n_s8(pad) : vldrbq_s8(from + i));
    }
    const mve_pred16_t tail = (mve_pred16_t)((1 << (count & 15)) - 1);
    if (tail) vstrbq_p_s8(to + i, is_padding ? vdupq_n_s8(pad) : vldrbq_z_s8(from + i, tail), tail);
#else
    const int32_t bulk = (layer->is_aligned | MOTE_LOADS_UNALIGNED) ? count & ~3 : 0;
    MOTE_UNROLL
    for (; i < bulk; i += 4) {
        uint32_t word = (uint8_t)pad * 0x01010101u;
        if (!is_padding) word = mote_read_word(from + i, layer->is_aligned);
        MOTE_OPAQUE(word);
        if (layer->is_aligned) *(MOTE_ALIGNED mote_uint32 *)(void *)(to + i) = word;
        else MOTE_MEMCPY(to + i, &word, 4);
    }
    MOTE_UNROLL
    for (; i < count; i++) {
        int32_t byte = is_padding ? pad : from[i];
        MOTE_OPAQUE(byte);
        to[i] = (int8_t)byte;
    }
#endif
}

#if defined(MOTE_HAS_HELIUM)
#include "mote_helium.h"
#elif defined(MOTE_HAS_DSP)
#include "mote_dsp.h"
#else
#include "mote_portable.h"
#endif

#endif
