/* The geometry of a filter that slides over NHWC images. */
#ifndef MOTE_WINDOW_H
#define MOTE_WINDOW_H

#include "mote_base.h"

struct mote_axis {
    int32_t input, filter, stride, dilation;
    int32_t padding; /* This is the padding before the input. */
    int32_t output;
};

struct mote_window {
    int32_t batches, channels;
    struct mote_axis height, width;
};

/* The input position at which the window of an output pixel starts, which may be in the padding. */
struct mote_origin {
    int32_t batch, y, x;
};

MOTE_INLINE int32_t mote_output_pixels(const struct mote_window *window) {
    return window->batches * window->height.output * window->width.output;
}

MOTE_INLINE struct mote_origin mote_origin_of(const struct mote_window *window, int32_t pixel) {
    const uint32_t width = (uint32_t)window->width.output, height = (uint32_t)window->height.output;
    const uint32_t row = (uint32_t)pixel / width, column = (uint32_t)pixel % width;
    const uint32_t batch = window->batches > 1 ? row / height : 0;
    struct mote_origin origin;
    origin.batch = (int32_t)batch;
    origin.y = (int32_t)(row - batch * height) * window->height.stride - window->height.padding;
    origin.x = (int32_t)column * window->width.stride - window->width.padding;
    return origin;
}

/* Whether some window reaches into the padding. */
MOTE_INLINE int mote_is_padded(const struct mote_axis *axis) {
    const int32_t last = (axis->output - 1) * axis->stride + (axis->filter - 1) * axis->dilation;
    return axis->padding || last >= axis->input;
}

MOTE_INLINE int mote_is_inside(const struct mote_axis *axis, int32_t position) {
    return !mote_is_padded(axis) || (uint32_t)position < (uint32_t)axis->input;
}

/* Whether all taps of a window that starts there are inside the input. */
MOTE_INLINE int mote_window_fits(const struct mote_axis *axis, int32_t start) {
    const int32_t reach = (axis->filter - 1) * axis->dilation;
    return !mote_is_padded(axis) || (start >= 0 && start < axis->input - reach);
}

/* Returns the flat index of the first channel of an input pixel. */
MOTE_INLINE int32_t mote_pixel_index(const struct mote_window *window, int32_t batch, int32_t y,
                                     int32_t x) {
    return ((batch * window->height.input + y) * window->width.input + x) * window->channels;
}

#endif
