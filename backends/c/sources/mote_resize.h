/* Resizing images stored as [batches, height, width, channels]. */
#ifndef MOTE_RESIZE_H
#define MOTE_RESIZE_H

#include "mote_stage.h"

struct mote_resized_axis {
    int32_t input, output;
    /* For each new position the pixel that it takes. A blend has a second such list after the
       first, and a weight for each entry: a float, or an int32 with some fraction bits. */
    const int32_t *pixels;
    const void *weights;
};

struct mote_resize {
    enum mote_type type;
    int32_t batches, channels;
    struct mote_resized_axis down, across;
};

MOTE_INLINE int32_t mote_source_at(const struct mote_resize *resize, int32_t batch, int32_t row,
                                   int32_t column) {
    const int32_t line = batch * resize->down.input + resize->down.pixels[row];
    return (line * resize->across.input + resize->across.pixels[column]) * resize->channels;
}

/* It treats each byte of a pixel as a channel. */
MOTE_INLINE void mote_nearest_pixels(const struct mote_resize *resize, const void *input,
                                     void *output) {
    uint8_t *out = (uint8_t *)output;
    for (int32_t line = 0; line < resize->batches * resize->down.output; line++) {
        const int32_t batch = line / resize->down.output, row = line % resize->down.output;
        for (int32_t column = 0; column < resize->across.output; column++) {
            const int32_t at = mote_source_at(resize, batch, row, column);
            memcpy(out, (const uint8_t *)input + at, (size_t)resize->channels);
            out += resize->channels;
        }
    }
}

MOTE_INLINE void mote_bilinear(const struct mote_resize *resize, int32_t fraction_bits,
                               int ties_away, const void *input, void *output) {
    const struct mote_resized_axis *down = &resize->down, *across = &resize->across;
    for (int32_t pixel = 0; pixel < resize->batches * down->output * across->output; pixel++) {
        const int32_t line = pixel / across->output, batch = line / down->output;
        for (int32_t channel = 0; channel < resize->channels; channel++) {
            int64_t total = 0;
            float real = 0;
            for (int32_t corner = 0; corner < 4; corner++) {
                const int32_t row = line % down->output + corner % 2 * down->output;
                const int32_t column = pixel % across->output + corner / 2 * across->output;
                const int32_t at = mote_source_at(resize, batch, row, column) + channel;
                if (resize->type == MOTE_FLOAT32) {
                    real += mote_get_float(input, at) * mote_get_float(down->weights, row) *
                            mote_get_float(across->weights, column);
                } else {
                    total += (int64_t)mote_get(resize->type, input, at) *
                             mote_get(MOTE_INT32, down->weights, row) *
                             mote_get(MOTE_INT32, across->weights, column);
                }
            }
            const int32_t at = pixel * resize->channels + channel;
            if (resize->type == MOTE_FLOAT32) mote_set_float(output, at, real);
            else
                mote_set(resize->type, output, at,
                         mote_round_once(total - (ties_away && total < 0), 1, 2 * fraction_bits));
        }
    }
}

#endif
