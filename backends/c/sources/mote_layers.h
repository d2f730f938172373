/* Convolutions and matrix products in any type, a value at a time. */
#ifndef MOTE_LAYERS_H
#define MOTE_LAYERS_H

#include "mote_sums.h"

struct mote_layer {
    struct mote_window window;
    int32_t outputs;     /* channels */
    int32_t groups;      /* a depthwise layer has one for each input channel */
    const void *weights; /* [outputs][filter height][filter width][input channels of a group] */
    struct mote_weighting weighting;
};

MOTE_INLINE void mote_convolution(const struct mote_layer *layer, const void *input, void *output) {
    const struct mote_window *window = &layer->window;
    const struct mote_axis *down = &window->down, *across = &window->across;
    const int32_t depth = window->channels / layer->groups;
    /* The taps of a row may be one run of the input. */
    const int32_t run =
        layer->groups == 1 && across->dilation == 1 && !mote_is_padded(across) ? across->filter : 1;
    for (int32_t pixel = 0; pixel < mote_output_pixels(window); pixel++) {
        const struct mote_corner corner = mote_corner_of(window, pixel);
        for (int32_t channel = 0; channel < layer->outputs; channel++) {
            const int32_t first = channel / (layer->outputs / layer->groups) * depth;
            struct mote_sum sum = mote_no_sum();
            for (int32_t row = 0; row < down->filter; row++) {
                const int32_t y = corner.y + row * down->dilation;
                if (!mote_is_inside(down, y)) continue;
                for (int32_t column = 0; column < across->filter; column += run) {
                    const int32_t x = corner.x + column * across->dilation;
                    if (!mote_is_inside(across, x)) continue;
                    const int32_t tap = (channel * down->filter + row) * across->filter + column;
                    mote_add_products(&layer->weighting, &sum, input,
                                      mote_pixel_at(window, corner.batch, y, x) + first,
                                      layer->weights, tap * depth, run * depth);
                }
            }
            mote_set_result(&layer->weighting, sum, channel, output,
                            pixel * layer->outputs + channel);
        }
    }
}

/* Which position of the forward convolution's output reads `position` through a tap, or -1. */
MOTE_INLINE int32_t mote_reader(const struct mote_axis *axis, int32_t position, int32_t tap) {
    const int32_t start = position + axis->before - tap * axis->dilation;
    if (start < 0 || start % axis->stride || start / axis->stride >= axis->output) return -1;
    return start / axis->stride;
}

/* The window is that of the forward convolution, so its input is this output. Each output gathers
   its own terms, which needs no array of sums. */
MOTE_INLINE void mote_transposed_convolution(const struct mote_layer *layer, const void *input,
                                             void *output) {
    const struct mote_axis *down = &layer->window.down, *across = &layer->window.across;
    const int32_t depth = layer->window.channels;
    for (int32_t pixel = 0; pixel < layer->window.batches * down->input * across->input; pixel++) {
        const int32_t line = pixel / across->input, batch = line / down->input;
        for (int32_t channel = 0; channel < layer->outputs; channel++) {
            struct mote_sum sum = mote_no_sum();
            for (int32_t row = down->filter - 1; row >= 0; row--) {
                const int32_t y = mote_reader(down, line % down->input, row);
                if (y < 0) continue;
                for (int32_t column = across->filter - 1; column >= 0; column--) {
                    const int32_t x = mote_reader(across, pixel % across->input, column);
                    if (x < 0) continue;
                    const int32_t tap = (channel * down->filter + row) * across->filter + column;
                    const int32_t source = (batch * down->output + y) * across->output + x;
                    mote_add_products(&layer->weighting, &sum, input, source * depth,
                                      layer->weights, tap * depth, depth);
                }
            }
            mote_set_result(&layer->weighting, sum, channel, output,
                            pixel * layer->outputs + channel);
        }
    }
}

struct mote_matmul {
    int32_t count, columns, terms;
    struct mote_view left, right; /* where the first term of each output is */
    int32_t left_step, right_step;
    struct mote_weighting weighting;
};

MOTE_INLINE void mote_multiply_matrices(const struct mote_matmul *product, const void *left,
                                        const void *right, void *output) {
    const struct mote_weighting *how = &product->weighting;
    for (int32_t n = 0; n < product->count; n++) {
        const int32_t left_at = mote_at(&product->left, n), right_at = mote_at(&product->right, n);
        struct mote_sum sum = mote_no_sum();
        if (product->left_step == 1 && product->right_step == 1) {
            mote_add_products(how, &sum, left, left_at, right, right_at, product->terms);
        } else {
            for (int32_t term = 0; term < product->terms; term++) {
                mote_add_product(how, &sum, left, left_at + term * product->left_step, right,
                                 right_at + term * product->right_step);
            }
        }
        mote_set_result(how, sum, n % product->columns, output, n);
    }
}

#endif
