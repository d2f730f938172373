/* AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. Padding does not count towards an average. */
#ifndef MOTE_POOLING_H
#define MOTE_POOLING_H

#include <float.h>

#include "mote_window.h"

enum mote_pooling { MOTE_POOL_AVERAGE, MOTE_POOL_MAX, MOTE_POOL_L2 };

struct mote_pool_params {
    enum mote_pooling kind;
    enum mote_type type;
    struct mote_window window;
    float act_min, act_max; /* For an integer type these are whole numbers. */
};

/* Pools `rows` by `columns` values of one channel, from row `y` on. `first` is their offset. */
MOTE_INLINE int32_t mote_pool_integers(const struct mote_pool_params *pool, const void *input,
                                       int32_t first, int32_t y, int32_t rows, int32_t columns) {
    int32_t total = pool->kind == MOTE_POOL_MAX ? INT32_MIN : 0;
    for (int32_t row = 0; row < rows; row++) {
        MOTE_UNROLL
        for (int32_t column = 0; column < columns; column++) {
            const int32_t i = first + mote_pixel_index(&pool->window, 0, y + row, column);
            const int32_t value = mote_get(pool->type, input, i);
            total = pool->kind == MOTE_POOL_MAX ? mote_max(total, value) : total + value;
        }
    }
    if (pool->kind == MOTE_POOL_AVERAGE) {
        const int32_t count = rows * columns;
        total = (total < 0 ? total - count / 2 : total + count / 2) / count;
    }
    return mote_clamp(total, (int32_t)pool->act_min, (int32_t)pool->act_max);
}

MOTE_INLINE float mote_pool_floats(const struct mote_pool_params *pool, const void *input,
                                   int32_t first, int32_t y, int32_t rows, int32_t columns) {
    float total = pool->kind == MOTE_POOL_MAX ? -FLT_MAX : 0;
    for (int32_t row = 0; row < rows; row++) {
        for (int32_t column = 0; column < columns; column++) {
            const int32_t i = first + mote_pixel_index(&pool->window, 0, y + row, column);
            const float value = mote_get_float(input, i);
            if (pool->kind == MOTE_POOL_MAX) total = value > total ? value : total;
            else total += pool->kind == MOTE_POOL_L2 ? value * value : value;
        }
    }
    if (pool->kind != MOTE_POOL_MAX) total /= (float)(rows * columns);
    return mote_clamp_float(pool->kind == MOTE_POOL_L2 ? sqrtf(total) : total, pool->act_min,
                            pool->act_max);
}

MOTE_INLINE void mote_pool(const struct mote_pool_params *pool, const void *input, void *output,
                           int32_t first_row) {
    const struct mote_window *window = &pool->window;
    for (int32_t pixel = 0; pixel < mote_output_pixels(window); pixel++) {
        const struct mote_origin origin = mote_origin_of(window, first_row, pixel);
        const int32_t rows = mote_taps_inside(&window->height, origin.y).count;
        const int32_t columns = mote_taps_inside(&window->width, origin.x).count;
        const int32_t first = mote_pixel_index(window, origin.batch, 0, mote_max(origin.x, 0));
        const int32_t y = mote_max(origin.y, 0);
        for (int32_t channel = 0; channel < window->channels; channel++) {
            const int32_t from = first + channel, to = pixel * window->channels + channel;
            if (pool->type == MOTE_FLOAT32) {
                mote_set_float(output, to, mote_pool_floats(pool, input, from, y, rows, columns));
            } else {
                mote_set(pool->type, output, to,
                         mote_pool_integers(pool, input, from, y, rows, columns));
            }
        }
    }
}

#endif
