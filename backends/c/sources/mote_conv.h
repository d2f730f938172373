/* Generic CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV and BATCH_MATMUL, for any
   type. mote_conv_s8.h has the fast int8 kernels. */
#ifndef MOTE_CONV_H
#define MOTE_CONV_H

#include "mote_dot.h"

struct mote_layer {
    struct mote_window window;
    int32_t out_channels;
    int32_t groups;      /* A depthwise layer has one for each input channel. */
    const void *weights; /* [outputs][filter height][filter width][input channels of a group] */
    struct mote_dot_params dot;
};

MOTE_INLINE void mote_conv(const struct mote_layer *layer, const void *input, void *output,
                           int32_t first_row) {
    const struct mote_window *window = &layer->window;
    const struct mote_axis *height = &window->height, *width = &window->width;
    const int32_t depth = window->channels / layer->groups;
    for (int32_t pixel = 0; pixel < mote_output_pixels(window); pixel++) {
        const struct mote_origin origin = mote_origin_of(window, first_row, pixel);
        const struct mote_taps rows = mote_taps_inside(height, origin.y);
        const struct mote_taps columns = mote_taps_inside(width, origin.x);
        /* A row of the filter may read contiguous input, as one dot product. */
        const int32_t run = layer->groups == 1 && width->dilation == 1 ? columns.count : 1;
        const int32_t x = origin.x + columns.first * width->dilation;
        for (int32_t channel = 0; channel < layer->out_channels; channel++) {
            const int32_t first = channel / (layer->out_channels / layer->groups) * depth;
            struct mote_accumulator sum = {0, 0, 0};
            for (int32_t row = rows.first; row < rows.first + rows.count; row++) {
                const int32_t y = origin.y + row * height->dilation;
                const int32_t start = mote_pixel_index(window, origin.batch, y, x) + first;
                const int32_t tap = (channel * height->filter + row) * width->filter + columns.first;
                for (int32_t n = 0; n < columns.count; n += run) {
                    mote_dot(&layer->dot, &sum, input, start + n * width->dilation * window->channels,
                             layer->weights, (tap + n) * depth, run * depth);
                }
            }
            mote_set_result(&layer->dot, sum, channel, output,
                            pixel * layer->out_channels + channel);
        }
    }
}

/* Returns which output of the forward convolution reads `position` at this tap, or -1. */
MOTE_INLINE int32_t mote_forward_position(const struct mote_axis *axis, int32_t position,
                                          int32_t tap) {
    const int32_t start = position + axis->padding - tap * axis->dilation;
    if (start < 0 || start % axis->stride || start / axis->stride >= axis->output) return -1;
    return start / axis->stride;
}

/* The window is that of the forward convolution, whose input is this op's output. Gathering each
   output's products, rather than scattering them, needs no buffer of accumulators. */
MOTE_INLINE void mote_transpose_conv(const struct mote_layer *layer, const void *input,
                                     void *output) {
    const struct mote_axis *height = &layer->window.height, *width = &layer->window.width;
    const int32_t depth = layer->window.channels;
    for (int32_t pixel = 0; pixel < layer->window.batches * height->input * width->input; pixel++) {
        const int32_t line = pixel / width->input, batch = line / height->input;
        for (int32_t channel = 0; channel < layer->out_channels; channel++) {
            struct mote_accumulator sum = {0, 0, 0};
            for (int32_t row = height->filter - 1; row >= 0; row--) {
                const int32_t y = mote_forward_position(height, line % height->input, row);
                if (y < 0) continue;
                for (int32_t column = width->filter - 1; column >= 0; column--) {
                    const int32_t x = mote_forward_position(width, pixel % width->input, column);
                    if (x < 0) continue;
                    const int32_t tap = (channel * height->filter + row) * width->filter + column;
                    const int32_t source = (batch * height->output + y) * width->output + x;
                    mote_dot(&layer->dot, &sum, input, source * depth, layer->weights, tap * depth,
                             depth);
                }
            }
            mote_set_result(&layer->dot, sum, channel, output,
                            pixel * layer->out_channels + channel);
        }
    }
}

struct mote_matmul_params {
    int32_t count, columns, depth;
    struct mote_view left, right; /* They give the start of each output's dot product. */
    int32_t left_stride, right_stride;
    struct mote_dot_params dot;
};

MOTE_INLINE void mote_batch_matmul(const struct mote_matmul_params *matmul, const void *left,
                                   const void *right, void *output) {
    const struct mote_dot_params *params = &matmul->dot;
    for (int32_t n = 0; n < matmul->count; n++) {
        const int32_t left_index = mote_view_index(&matmul->left, n),
                      right_index = mote_view_index(&matmul->right, n);
        struct mote_accumulator sum = {0, 0, 0};
        if (matmul->left_stride == 1 && matmul->right_stride == 1) {
            mote_dot(params, &sum, left, left_index, right, right_index, matmul->depth);
        } else {
            for (int32_t k = 0; k < matmul->depth; k++) {
                mote_mac(params, &sum, left, left_index + k * matmul->left_stride, right,
                         right_index + k * matmul->right_stride);
            }
        }
        mote_set_result(params, sum, n % matmul->columns, output, n);
    }
}

#endif
