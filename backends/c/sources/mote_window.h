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
    int32_t by_rows;   /* If set, a call computes only the output row that it is given. */
    int32_t ring_rows; /* If not 0, the input is a ring buffer, with row y at y % ring_rows. */
};

/* The input position at which the window of an output pixel starts, which may be in the padding. */
struct mote_origin {
    int32_t batch, y, x;
};

MOTE_INLINE int32_t mote_output_pixels(const struct mote_window *window) {
    return (window->by_rows ? 1 : window->batches * window->height.output) * window->width.output;
}

MOTE_INLINE struct mote_origin mote_origin_of(const struct mote_window *window, int32_t first_row,
                                              int32_t pixel) {
    const uint32_t width = (uint32_t)window->width.output, height = (uint32_t)window->height.output;
    const uint32_t row = window->by_rows ? (uint32_t)first_row : (uint32_t)pixel / width;
    const uint32_t column = (uint32_t)pixel - (window->by_rows ? 0 : row * width);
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

/* These are the taps of a window that are inside the input. */
struct mote_taps {
    int32_t first, count;
};

MOTE_INLINE struct mote_taps mote_taps_inside(const struct mote_axis *axis, int32_t start) {
    struct mote_taps taps = {0, axis->filter};
    if (!mote_is_padded(axis)) return taps;
    taps.first = start < 0 ? (-start - 1) / axis->dilation + 1 : 0;
    taps.count = mote_min((axis->input - start - 1) / axis->dilation + 1, axis->filter) - taps.first;
    return taps;
}

/* Returns the flat index of the first channel of an input pixel. */
MOTE_INLINE int32_t mote_pixel_index(const struct mote_window *window, int32_t batch, int32_t y,
                                     int32_t x) {
    if (window->ring_rows) y = (int32_t)((uint32_t)y % (uint32_t)window->ring_rows);
    return ((batch * window->height.input + y) * window->width.input + x) * window->channels;
}

/* A window's rows are `pitch` bytes apart, but a ring buffer starts again at row `wrap`. */
struct mote_pitch {
    int32_t pitch, wrap;
};

MOTE_INLINE struct mote_pitch mote_pitch_at(const struct mote_window *window, int32_t y) {
    const int32_t dilation = window->height.dilation, ring = window->ring_rows;
    struct mote_pitch rows = {dilation * window->width.input * window->channels, 0};
    if (ring) rows.wrap = (ring - (int32_t)((uint32_t)y % (uint32_t)ring) + dilation - 1) / dilation;
    return rows;
}

MOTE_INLINE int32_t mote_step_to_row(const struct mote_window *window, struct mote_pitch rows,
                                     int32_t row) {
    const int32_t ring_bytes = window->ring_rows * window->width.input * window->channels;
    return row ? rows.pitch - (row == rows.wrap ? ring_bytes : 0) : 0;
}

#endif
