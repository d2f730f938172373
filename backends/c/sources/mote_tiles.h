/* The innermost loops, which each kind of core has in its own way. The compiler's macros choose;
   define MOTE_PORTABLE to have plain C on any core. mote_portable.h says what each function does.
 */
#ifndef MOTE_TILES_H
#define MOTE_TILES_H

#include "mote_stage.h"
#include "mote_window.h"

/* An int8 layer. Its bias has the input's zero point folded in, so sums use values as stored. */
struct mote_layer8 {
    struct mote_window window;
    int32_t outputs; /* channels */
    int32_t terms;   /* of one sum */
    int32_t padding; /* the input's zero point */
    /* A tile is four channels. A depthwise layer has [tiles][terms][4]. A convolution has rows that
       are filled up with zeros, as [tiles][row / 16][4][16], then whole rows for the other
       channels. */
    const int8_t *weights;
    const int32_t *bias;
    struct mote_stage stage;
};

MOTE_INLINE int32_t mote_row_bytes(const struct mote_layer8 *layer) {
    return (layer->terms + 15) & ~15;
}

MOTE_INLINE int32_t mote_patch_bytes(const struct mote_layer8 *layer) {
    return (layer->terms + 3) & ~3;
}

MOTE_INLINE int mote_shifts_right(const struct mote_stage *stage) {
    return stage->rounding == MOTE_TWICE_RIGHT || stage->rounding == MOTE_TWICE_RIGHT_UP;
}

/* The output of one channel, from its sum without the bias. */
MOTE_INLINE int8_t mote_output8(const struct mote_layer8 *layer, int32_t sum, int32_t channel) {
    sum = mote_wrapping_add(sum, layer->bias[channel]);
    return (int8_t)mote_requantize(&layer->stage, sum, channel);
}

/* Hides where a pointer came from. GCC would otherwise give each offset from it a register. */
#define MOTE_OPAQUE(pointer) __asm__ volatile("" : "+r"(pointer))

#if defined(MOTE_PORTABLE) || !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN)
#include "mote_portable.h"
#elif defined(__ARM_FEATURE_MVE)
#include "mote_helium.h"
#elif defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
#include "mote_dsp.h"
#else
#include "mote_portable.h"
#endif

#endif
