/* Strided copies, which implement PAD, SLICE, STRIDED_SLICE, CONCATENATION, SPLIT, TRANSPOSE and
   the like, and SELECT. The offsets and strides of a copy are in bytes. */
#ifndef MOTE_COPY_H
#define MOTE_COPY_H

#include "mote_base.h"

struct mote_copy_params {
    int32_t rows, runs, bytes;    /* Each row has `runs` contiguous runs of `bytes` bytes. */
    struct mote_view read, write; /* They give the start of each row. */
    int32_t read_stride, write_stride;
};

MOTE_INLINE void mote_strided_copy(const struct mote_copy_params *copy, const void *from,
                                   void *to) {
    for (int32_t row = 0; row < copy->rows; row++) {
        const uint8_t *source = (const uint8_t *)from + mote_view_index(&copy->read, row);
        uint8_t *target = (uint8_t *)to + mote_view_index(&copy->write, row);
        for (int32_t run = 0; run < copy->runs; run++) {
            mote_copy(source + run * copy->read_stride, target + run * copy->write_stride,
                      copy->bytes);
        }
    }
}

/* An axis of a slice whose start is read from a tensor at run time. */
struct mote_slice_axis {
    enum mote_type type;
    int32_t start_index, stride, extent, size;
    int32_t counts_from_end; /* A negative start counts from the end, as in Python. */
};

/* Copies a slice that has `count` such axes. */
MOTE_INLINE int mote_dynamic_slice(const struct mote_copy_params *copy,
                                   const struct mote_slice_axis *axes, int32_t count,
                                   const void *from, const void *starts, void *to) {
    int32_t offset = 0;
    for (int32_t n = 0; n < count; n++) {
        const struct mote_slice_axis *axis = axes + n;
        int64_t start = mote_get64(axis->type, starts, axis->start_index);
        if (start < 0 && axis->counts_from_end) {
            start = start < -axis->extent ? 0 : start + axis->extent;
        }
        if (start < 0 || start > axis->extent - axis->size) return MOTE_BAD_INDEX;
        offset += (int32_t)start * axis->stride;
    }
    mote_strided_copy(copy, (const uint8_t *)from + offset, to);
    return MOTE_OK;
}

struct mote_select_params {
    int32_t count, width;
    struct mote_view condition, x, y;
};

MOTE_INLINE void mote_select(const struct mote_select_params *params, const void *condition,
                             const void *x, const void *y, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int is_x = mote_get(MOTE_BOOL, condition, mote_view_index(&params->condition, n));
        const int32_t i = is_x ? mote_view_index(&params->x, n) : mote_view_index(&params->y, n);
        const uint8_t *chosen = (const uint8_t *)(is_x ? x : y) + i * params->width;
        mote_copy(chosen, (uint8_t *)output + n * params->width, params->width);
    }
}

#endif
