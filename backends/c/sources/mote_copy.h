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

/* Reads a slice whose starts come from a tensor, or writes one for DYNAMIC_UPDATE_SLICE, which
   clamps them. For each of `count` axes, `axes` has the index of its start, its stride, its extent,
   the slice's size, and whether a negative start counts from the end, as in Python. */
MOTE_INLINE int mote_dynamic_slice(const struct mote_copy_params *copy, int is_update,
                                   const int32_t *axes, int32_t count, enum mote_type type,
                                   const void *starts, const void *from, void *to) {
    int32_t offset = 0;
    MOTE_UNROLL
    for (int32_t n = 0; n < count; n++, axes += 5) {
        const int32_t stride = axes[1], extent = axes[2], size = axes[3], from_end = axes[4];
        int64_t start = mote_get64(type, starts, axes[0]);
        if (start < 0 && from_end) start = start < -extent ? 0 : start + extent;
        if (is_update) start = mote_clamp64(start, 0, extent - size);
        else if (start < 0 || start > extent - size) return MOTE_BAD_INDEX;
        offset += (int32_t)start * stride;
    }
    if (is_update) mote_strided_copy(copy, from, (uint8_t *)to + offset);
    else mote_strided_copy(copy, (const uint8_t *)from + offset, to);
    return MOTE_OK;
}

/* An element has `width` bytes, and the three inputs broadcast to the output. */
MOTE_INLINE void mote_select(int32_t count, int32_t width, const struct mote_view *condition_view,
                             const struct mote_view *x_view, const struct mote_view *y_view,
                             const void *condition, const void *x, const void *y, void *output) {
    for (int32_t n = 0; n < count; n++) {
        const int is_x = mote_get(MOTE_BOOL, condition, mote_view_index(condition_view, n));
        const int32_t i = is_x ? mote_view_index(x_view, n) : mote_view_index(y_view, n);
        const uint8_t *chosen = (const uint8_t *)(is_x ? x : y) + i * width;
        mote_copy(chosen, (uint8_t *)output + n * width, width);
    }
}

#endif
