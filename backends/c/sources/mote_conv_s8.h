/* int8 CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED, in tiles of four output channels. */
#ifndef MOTE_CONV_S8_H
#define MOTE_CONV_S8_H

#include "mote_microkernels.h"

/* Copies the input under one window to `patch`, in the order of the weights. */
MOTE_INLINE void mote_im2col(const struct mote_layer_s8 *layer, const int8_t *input,
                             struct mote_origin origin, int8_t *patch) {
    const struct mote_window *window = &layer->window;
    const int32_t channels = window->channels, row_bytes = window->width.filter * channels;
    const int is_contiguous =
        window->width.dilation == 1 && mote_window_fits(&window->width, origin.x);
    for (int32_t row = 0; row < window->height.filter; row++, patch += row_bytes) {
        const int32_t y = origin.y + row * window->height.dilation;
        if (!mote_is_inside(&window->height, y)) {
            mote_fill_patch(layer, patch, NULL, 1, row_bytes);
            continue;
        }
        const int8_t *line = input + mote_pixel_index(window, origin.batch, y, 0);
        if (is_contiguous) {
            mote_fill_patch(layer, patch, line + origin.x * channels, 0, row_bytes);
            continue;
        }
        for (int32_t column = 0; column < window->width.filter; column++) {
            const int32_t x = origin.x + column * window->width.dilation;
            if (mote_is_inside(&window->width, x)) {
                mote_fill_patch(layer, patch + column * channels, line + x * channels, 0, channels);
            } else {
                mote_fill_patch(layer, patch + column * channels, NULL, 1, channels);
            }
        }
    }
}

/* Returns an output pixel's patch in place, if the layer's patches are contiguous. */
MOTE_INLINE const int8_t *mote_patch_in_place(const struct mote_window *window, const void *input,
                                              int32_t first_row, int32_t pixel) {
    const struct mote_axis *height = &window->height, *width = &window->width;
    if (width->output == width->input && height->output == height->input) {
        return (const int8_t *)input + mote_pixel_index(window, 0, first_row, pixel); /* 1x1 */
    }
    const struct mote_origin origin = mote_origin_of(window, first_row, pixel);
    return (const int8_t *)input + mote_pixel_index(window, origin.batch, origin.y, origin.x);
}

/* Computes the output channels that do not fill a tile. */
MOTE_INLINE void mote_leftover_channels(const struct mote_layer_s8 *layer, const int8_t *patch,
                                        int8_t *out) {
    for (int32_t channel = layer->out_channels & ~3; channel < layer->out_channels; channel++) {
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        out[channel] =
            mote_bias_and_requantize(layer, mote_dot_s8(patch, weights, layer->depth), channel);
    }
}

/* FULLY_CONNECTED, or any layer with one output pixel. With im2col, `scratch` holds a patch. */
MOTE_INLINE void mote_fully_connected_s8(const struct mote_layer_s8 *layer, int uses_im2col,
                                         const void *input, void *output, void *scratch) {
    const int8_t *patch = (const int8_t *)(uses_im2col ? scratch : input);
    if (uses_im2col) {
        const struct mote_origin origin = mote_origin_of(&layer->window, 0, 0);
        mote_im2col(layer, (const int8_t *)input, origin, (int8_t *)scratch);
    }
    const int32_t bulk = layer->out_channels & ~3;
    for (int32_t channel = 0; channel < bulk; channel += 4) {
        mote_conv_tile(layer, patch, channel, (int8_t *)output);
    }
    mote_leftover_channels(layer, patch, (int8_t *)output);
}

/* CONV_2D, two pixels at a time. `scratch` holds four patches, or five with im2col. */
MOTE_INLINE void mote_conv_s8(const struct mote_layer_s8 *layer, int uses_im2col, const void *input,
                              void *output, void *scratch, int32_t first_row) {
    const int32_t pixels = mote_output_pixels(&layer->window), size = mote_patch_bytes(layer);
    int8_t *const buffer = (int8_t *)scratch;
    for (int32_t next = 0; next < pixels; next += 2) {
        /* If the number of pixels is odd, the last but one is computed twice. */
        const int32_t pixel = pixels % 2 ? mote_min(next, pixels - 2) : next;
        int8_t *out = (int8_t *)output + pixel * layer->out_channels;
        const int8_t *patches[2] = {buffer + 3 * size, buffer + 4 * size};
        if (uses_im2col) {
            for (int32_t n = 0; n < 2; n++) {
                mote_im2col(layer, (const int8_t *)input,
                            mote_origin_of(&layer->window, first_row, pixel + n),
                            buffer + (3 + n) * size);
            }
        } else {
            patches[0] = mote_patch_in_place(&layer->window, input, first_row, pixel);
            patches[1] = mote_patch_in_place(&layer->window, input, first_row, pixel + 1);
        }
        /* These come first, because the tiles may overwrite the patches. */
        for (int32_t n = 0; n < 2; n++) {
            mote_leftover_channels(layer, patches[n], out + n * layer->out_channels);
        }
        mote_conv_two_pixels(layer, patches[0], patches[1], buffer, out);
    }
}

/* DEPTHWISE_CONV_2D with a depth multiplier of 1. A window that reaches into the padding, or that
   is dilated across columns, is first copied to `scratch`. */
MOTE_INLINE void mote_depthwise_conv_s8(const struct mote_layer_s8 *layer, const void *input,
                                        void *output, void *scratch, int32_t first_row) {
    const struct mote_window *window = &layer->window;
    const int32_t channels = layer->out_channels, bulk = channels & ~3,
                  width = window->width.filter;
    int8_t *out = (int8_t *)output;
    for (int32_t pixel = 0; pixel < mote_output_pixels(window); pixel++, out += channels) {
        const struct mote_origin origin = mote_origin_of(window, first_row, pixel);
        const int8_t *x = (const int8_t *)scratch;
        struct mote_pitch rows = {width * channels, 0};
        if (window->width.dilation == 1 && mote_window_fits(&window->width, origin.x) &&
            mote_window_fits(&window->height, origin.y)) {
            x = (const int8_t *)input + mote_pixel_index(window, origin.batch, origin.y, origin.x);
            rows = mote_pitch_at(window, origin.y);
        } else {
            mote_im2col(layer, (const int8_t *)input, origin, (int8_t *)scratch);
        }
        for (int32_t channel = 0; channel < bulk; channel += 4) {
            mote_depthwise_tile(layer, x, rows, channel, out);
        }
        for (int32_t channel = bulk; channel < channels; channel++) {
            const int8_t *weights = layer->weights + bulk * layer->depth + channel - bulk;
            int32_t sum = 0;
            for (int32_t row = 0, start = channel; row < window->height.filter; row++) {
                start += mote_step_to_row(window, rows, row);
                for (int32_t column = 0; column < width; column++, weights += 4) {
                    sum += x[start + column * channels] * *weights;
                }
            }
            out[channel] = mote_bias_and_requantize(layer, sum, channel);
        }
    }
}

#endif
