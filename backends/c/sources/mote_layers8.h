/* int8 convolutions and fully connected layers, a tile at a time. */
#ifndef MOTE_LAYERS8_H
#define MOTE_LAYERS8_H

#include "mote_tiles.h"

/* Copies a window's values to `patch`, in the order of the weights. */
MOTE_INLINE void mote_gather_patch(const struct mote_layer8 *layer, const int8_t *input,
                                   struct mote_corner corner, int8_t *patch) {
    const struct mote_window *window = &layer->window;
    const int32_t channels = window->channels, row_bytes = window->across.filter * channels;
    const int is_one_run = window->across.dilation == 1 && mote_fits(&window->across, corner.x);
    for (int32_t row = 0; row < window->down.filter; row++, patch += row_bytes) {
        const int32_t y = corner.y + row * window->down.dilation;
        if (!mote_is_inside(&window->down, y)) {
            mote_fill_bytes(patch, layer->padding, row_bytes);
            continue;
        }
        const int8_t *line = input + mote_pixel_at(window, corner.batch, y, 0);
        if (is_one_run) {
            mote_copy_bytes(patch, line + corner.x * channels, row_bytes);
            continue;
        }
        for (int32_t column = 0; column < window->across.filter; column++) {
            const int32_t x = corner.x + column * window->across.dilation;
            if (mote_is_inside(&window->across, x)) {
                mote_copy_bytes(patch + column * channels, line + x * channels, channels);
            } else {
                mote_fill_bytes(patch + column * channels, layer->padding, channels);
            }
        }
    }
}

/* An output pixel's patch, where that is a run of the input. */
MOTE_INLINE const int8_t *mote_patch_in(const struct mote_window *window, const void *input,
                                        int32_t pixel) {
    const struct mote_corner corner = mote_corner_of(window, pixel);
    return (const int8_t *)input + mote_pixel_at(window, corner.batch, corner.y, corner.x);
}

/* The channels that are left over from the tiles. */
MOTE_INLINE void mote_last_channels(const struct mote_layer8 *layer, const int8_t *patch,
                                    int8_t *out) {
    for (int32_t channel = layer->outputs & ~3; channel < layer->outputs; channel++) {
        const int8_t *weights = layer->weights + channel * mote_row_bytes(layer);
        out[channel] = mote_output8(layer, mote_dot8(patch, weights, layer->terms), channel);
    }
}

/* A layer with one output pixel. If it gathers, `scratch` holds a patch. */
MOTE_INLINE void mote_dense8(const struct mote_layer8 *layer, int gathers, const void *input,
                             void *output, void *scratch) {
    const int8_t *patch = (const int8_t *)(gathers ? scratch : input);
    if (gathers) {
        const struct mote_corner corner = mote_corner_of(&layer->window, 0);
        mote_gather_patch(layer, (const int8_t *)input, corner, (int8_t *)scratch);
    }
    const int32_t whole = layer->outputs & ~3;
    for (int32_t channel = 0; channel < whole; channel += 4) {
        mote_dense_tile(layer, patch, channel, (int8_t *)output);
    }
    mote_last_channels(layer, patch, (int8_t *)output);
}

/* Two pixels at a time. `scratch` holds four patches, or five if it gathers. */
MOTE_INLINE void mote_convolution8(const struct mote_layer8 *layer, int gathers, const void *input,
                                   void *output, void *scratch) {
    const int32_t pixels = mote_output_pixels(&layer->window), size = mote_patch_bytes(layer);
    int8_t *const room = (int8_t *)scratch;
    for (int32_t next = 0; next < pixels; next += 2) {
        /* Of an odd number of pixels, the last but one is made twice. */
        const int32_t pixel = pixels % 2 ? mote_min(next, pixels - 2) : next;
        int8_t *out = (int8_t *)output + pixel * layer->outputs;
        const int8_t *patches[2] = {room + 3 * size, room + 4 * size};
        if (gathers) {
            for (int32_t n = 0; n < 2; n++) {
                const struct mote_corner corner = mote_corner_of(&layer->window, pixel + n);
                mote_gather_patch(layer, (const int8_t *)input, corner, room + (3 + n) * size);
            }
        } else {
            patches[0] = mote_patch_in(&layer->window, input, pixel);
            patches[1] = mote_patch_in(&layer->window, input, pixel + 1);
        }
        /* These come first, as the pair may overwrite its patches. */
        for (int32_t n = 0; n < 2; n++) {
            mote_last_channels(layer, patches[n], out + n * layer->outputs);
        }
        mote_pixel_pair(layer, patches[0], patches[1], room, out);
    }
}

/* One output channel for each input channel. Windows that reach into the padding, or that skip
   columns, are first gathered into `scratch`. */
MOTE_INLINE void mote_depthwise8(const struct mote_layer8 *layer, const void *input, void *output,
                                 void *scratch) {
    const struct mote_window *window = &layer->window;
    const int32_t channels = layer->outputs, whole = channels & ~3, width = window->across.filter;
    int8_t *out = (int8_t *)output;
    for (int32_t pixel = 0; pixel < mote_output_pixels(window); pixel++, out += channels) {
        const struct mote_corner corner = mote_corner_of(window, pixel);
        const int8_t *x = (const int8_t *)scratch;
        int32_t pitch = width * channels;
        if (window->across.dilation == 1 && mote_fits(&window->across, corner.x) &&
            mote_fits(&window->down, corner.y)) {
            x = (const int8_t *)input + mote_pixel_at(window, corner.batch, corner.y, corner.x);
            pitch = window->down.dilation * window->across.input * channels;
        } else {
            mote_gather_patch(layer, (const int8_t *)input, corner, (int8_t *)scratch);
        }
        for (int32_t channel = 0; channel < whole; channel += 4) {
            mote_depthwise_tile(layer, x, pitch, channel, out);
        }
        for (int32_t channel = whole; channel < channels; channel++) {
            const int8_t *weights = layer->weights + whole * layer->terms + channel - whole;
            int32_t sum = 0;
            for (int32_t tap = 0; tap < layer->terms; tap++) {
                sum += x[tap / width * pitch + tap % width * channels + channel] * weights[4 * tap];
            }
            out[channel] = mote_output8(layer, sum, channel);
        }
    }
}

#endif
