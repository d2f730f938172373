/* Moving values: every pad, slice, join and transpose. All positions here count bytes. */
#ifndef MOTE_MOVES_H
#define MOTE_MOVES_H

#include "mote_base.h"

struct mote_move {
    int32_t rows, runs, bytes;    /* each row has `runs` runs of so many bytes */
    struct mote_view read, write; /* where each row starts */
    int32_t read_step, write_step;
};

MOTE_INLINE void mote_copy_runs(const struct mote_move *move, const void *from, void *to) {
    for (int32_t row = 0; row < move->rows; row++) {
        const uint8_t *source = (const uint8_t *)from + mote_at(&move->read, row);
        uint8_t *target = (uint8_t *)to + mote_at(&move->write, row);
        for (int32_t run = 0; run < move->runs; run++) {
            mote_copy(source + run * move->read_step, target + run * move->write_step, move->bytes);
        }
    }
}

/* An axis along which a box starts wherever an entry of a tensor says. */
struct mote_slide {
    enum mote_type type;
    int32_t entry, stride, extent, span;
    int32_t counts_from_end; /* whether a negative start is allowed, as in Python */
};

/* Copies a box that `count` slides move along. */
MOTE_INLINE int mote_copy_box(const struct mote_move *move, const struct mote_slide *slides,
                              int32_t count, const void *from, const void *starts, void *to) {
    int32_t offset = 0;
    for (int32_t n = 0; n < count; n++) {
        const struct mote_slide *slide = slides + n;
        int64_t start = mote_get64(slide->type, starts, slide->entry);
        if (start < 0 && slide->counts_from_end) {
            start = start < -slide->extent ? 0 : start + slide->extent;
        }
        if (start < 0 || start > slide->extent - slide->span) return MOTE_BAD_INDEX;
        offset += (int32_t)start * slide->stride;
    }
    mote_copy_runs(move, (const uint8_t *)from + offset, to);
    return MOTE_OK;
}

struct mote_selection {
    int32_t count, width;
    struct mote_view condition, x, y;
};

MOTE_INLINE void mote_select(const struct mote_selection *selection, const void *condition,
                             const void *x, const void *y, void *output) {
    for (int32_t n = 0; n < selection->count; n++) {
        const int is_x = mote_get(MOTE_BOOL, condition, mote_at(&selection->condition, n));
        const int32_t at = is_x ? mote_at(&selection->x, n) : mote_at(&selection->y, n);
        const uint8_t *chosen = (const uint8_t *)(is_x ? x : y) + at * selection->width;
        mote_copy(chosen, (uint8_t *)output + n * selection->width, selection->width);
    }
}

#endif
