/* RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR, on NHWC images. */
#ifndef MOTE_RESIZE_H
#define MOTE_RESIZE_H

#include "mote_requantize.h"

struct mote_resize_axis {
    int32_t input, output;
    /* `pixels` has the source of each output position. Bilinear has the lower neighbours, then the
       upper ones, and a weight for each: a float, or an int32 in fixed point. */
    const int32_t *pixels;
    const void *weights;
};

struct mote_resize_params {
    enum mote_type type;
    int32_t batches, channels;
    struct mote_resize_axis height, width;
};

MOTE_INLINE int32_t mote_source_index(const struct mote_resize_params *resize, int32_t batch,
                                      int32_t row, int32_t column) {
    const int32_t line = batch * resize->height.input + resize->height.pixels[row];
    return (line * resize->width.input + resize->width.pixels[column]) * resize->channels;
}

/* This only copies, so `channels` is the size of a pixel in bytes. */
MOTE_INLINE void mote_resize_nearest_neighbor(const struct mote_resize_params *resize,
                                              const void *input, void *output) {
    uint8_t *out = (uint8_t *)output;
    for (int32_t line = 0; line < resize->batches * resize->height.output; line++) {
        const int32_t batch = line / resize->height.output, row = line % resize->height.output;
        for (int32_t column = 0; column < resize->width.output; column++) {
            const int32_t i = mote_source_index(resize, batch, row, column);
            memcpy(out, (const uint8_t *)input + i, (size_t)resize->channels);
            out += resize->channels;
        }
    }
}

MOTE_INLINE void mote_resize_bilinear(const struct mote_resize_params *resize,
                                      int32_t fraction_bits, int ties_away, const void *input,
                                      void *output) {
    const struct mote_resize_axis *height = &resize->height, *width = &resize->width;
    const int32_t shift = 2 * fraction_bits;
    for (int32_t pixel = 0; pixel < resize->batches * height->output * width->output; pixel++) {
        const int32_t line = pixel / width->output, batch = line / height->output;
        for (int32_t channel = 0; channel < resize->channels; channel++) {
            int64_t total = 0;
            float float_total = 0;
            for (int32_t corner = 0; corner < 4; corner++) {
                const int32_t row = line % height->output + corner % 2 * height->output;
                const int32_t column = pixel % width->output + corner / 2 * width->output;
                const int32_t i = mote_source_index(resize, batch, row, column) + channel;
                if (resize->type == MOTE_FLOAT32) {
                    float_total += mote_get_float(input, i) * mote_get_float(height->weights, row) *
                                   mote_get_float(width->weights, column);
                } else {
                    total += (int64_t)mote_get(resize->type, input, i) *
                             mote_get(MOTE_INT32, height->weights, row) *
                             mote_get(MOTE_INT32, width->weights, column);
                }
            }
            const int32_t i = pixel * resize->channels + channel;
            total -= ties_away && total < 0;
            if (resize->type == MOTE_FLOAT32) mote_set_float(output, i, float_total);
            else mote_set(resize->type, output, i, mote_multiply_single_rounding(total, 1, shift));
        }
    }
}

#endif
