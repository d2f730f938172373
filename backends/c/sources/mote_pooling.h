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

/* Pools `rows` by `columns` values of one channel, from row `y` on, into element `to` of the
   output. `first` is their offset. The compiler drops the total of the type that is not used. */
MOTE_INLINE void mote_pool_channel(const struct mote_pool_params *pool, const void *input,
                                   int32_t first, int32_t y, int32_t rows, int32_t columns,
                                   void *output, int32_t to) {
    const int is_max = pool->kind == MOTE_POOL_MAX, is_l2 = pool->kind == MOTE_POOL_L2;
    int32_t total = is_max ? INT32_MIN : 0;
    float real = is_max ? -FLT_MAX : 0;
    for (int32_t row = 0; row < rows; row++) {
        MOTE_UNROLL
        for (int32_t column = 0; column < columns; column++) {
            const int32_t i = first + mote_pixel_index(&pool->window, 0, y + row, column);
            if (pool->type == MOTE_FLOAT32) {
                const float x = mote_get_float(input, i);
                real = is_max ? (x > real ? x : real) : real + (is_l2 ? x * x : x);
            } else {
                const int32_t x = mote_get(pool->type, input, i);
                total = is_max ? mote_max(total, x) : total + x;
            }
        }
    }
    const int32_t count = rows * columns;
    if (pool->type == MOTE_FLOAT32) {
        if (!is_max) real /= (float)count;
        if (is_l2) real = sqrtf(real);
        mote_set_float(output, to, mote_clamp_float(real, pool->act_min, pool->act_max));
    } else {
        if (!is_max) total = (total < 0 ? total - count / 2 : total + count / 2) / count;
        total = mote_clamp(total, (int32_t)pool->act_min, (int32_t)pool->act_max);
        mote_set(pool->type, output, to, total);
    }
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
            mote_pool_channel(pool, input, first + channel, y, rows, columns, output,
                              pixel * window->channels + channel);
        }
    }
}

#endif
