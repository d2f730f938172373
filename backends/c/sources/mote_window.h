/* A filter that slides over images stored as [batches, height, width, channels]. */
#ifndef MOTE_WINDOW_H
#define MOTE_WINDOW_H

#include "mote_base.h"

struct mote_axis {
    int32_t input, filter, stride, dilation;
    int32_t before; /* the padding in front of the input */
    int32_t output;
};

struct mote_window {
    int32_t batches, channels;
    struct mote_axis down, across;
};

/* Where the window of one output pixel starts. That may be in the padding. */
struct mote_corner {
    int32_t batch, y, x;
};

MOTE_INLINE int32_t mote_output_pixels(const struct mote_window *window) {
    return window->batches * window->down.output * window->across.output;
}

MOTE_INLINE struct mote_corner mote_corner_of(const struct mote_window *window, int32_t pixel) {
    const uint32_t width = (uint32_t)window->across.output, height = (uint32_t)window->down.output;
    const uint32_t row = (uint32_t)pixel / width, column = (uint32_t)pixel % width;
    const uint32_t batch = window->batches > 1 ? row / height : 0;
    struct mote_corner corner;
    corner.batch = (int32_t)batch;
    corner.y = (int32_t)(row - batch * height) * window->down.stride - window->down.before;
    corner.x = (int32_t)column * window->across.stride - window->across.before;
    return corner;
}

/* Whether some window reaches into the padding. */
MOTE_INLINE int mote_is_padded(const struct mote_axis *axis) {
    const int32_t last = (axis->output - 1) * axis->stride + (axis->filter - 1) * axis->dilation;
    return axis->before || last >= axis->input;
}

MOTE_INLINE int mote_is_inside(const struct mote_axis *axis, int32_t position) {
    return !mote_is_padded(axis) || (uint32_t)position < (uint32_t)axis->input;
}

/* Whether all taps of a window that starts there are inside the input. */
MOTE_INLINE int mote_fits(const struct mote_axis *axis, int32_t start) {
    const int32_t reach = (axis->filter - 1) * axis->dilation;
    return !mote_is_padded(axis) || (start >= 0 && start < axis->input - reach);
}

/* Where the first channel of an input pixel is. */
MOTE_INLINE int32_t mote_pixel_at(const struct mote_window *window, int32_t batch, int32_t y,
                                  int32_t x) {
    return ((batch * window->down.input + y) * window->across.input + x) * window->channels;
}

#endif
