/* Reading and writing at positions that come from data, and finding positions. */
#ifndef MOTE_INDEXING_H
#define MOTE_INDEXING_H

#include "mote_base.h"

/* The table is [batches, outer, the extents..., a row], and the indices [batches, count, axes]. */
struct mote_picking {
    enum mote_type index_type;
    int32_t batches, outer, count, axes;
    const int32_t *extents;
    int32_t row_bytes;
    /* If there are scales, rows are int8, and become floats. Each has so many equal blocks. */
    const float *scales;
    int32_t blocks;
};

MOTE_INLINE int mote_pick_rows(const struct mote_picking *how, const void *table,
                               const void *indices, void *output) {
    for (int32_t n = 0; n < how->batches * how->outer * how->count; n++) {
        const int32_t tuple = n / (how->outer * how->count) * how->count + n % how->count;
        int32_t row = n / how->count;
        for (int32_t axis = 0; axis < how->axes; axis++) {
            const int64_t index = mote_get64(how->index_type, indices, tuple * how->axes + axis);
            if (index < 0 || index >= how->extents[axis]) return MOTE_BAD_INDEX;
            row = row * how->extents[axis] + (int32_t)index;
        }
        const int8_t *values = (const int8_t *)table + row * how->row_bytes;
        if (!how->scales) {
            memcpy((int8_t *)output + n * how->row_bytes, values, (size_t)how->row_bytes);
            continue;
        }
        for (int32_t at = 0; at < how->row_bytes; at++) {
            const float scale =
                how->scales[row * how->blocks + at / (how->row_bytes / how->blocks)];
            mote_set_float(output, n * how->row_bytes + at, (float)values[at] * scale);
        }
    }
    return MOTE_OK;
}

struct mote_update {
    enum mote_type index_type;
    int32_t axes, width;     /* of a value, in bytes */
    const int32_t *room;     /* for each axis, the last start that fits, and its stride */
    int32_t count;           /* values in the update */
    struct mote_view places; /* of those, from the start */
};

/* Writes `values` into `output` at `starts`, each of which is clamped so that they fit. */
MOTE_INLINE void mote_update_box(const struct mote_update *update, const void *values,
                                 const void *starts, void *output) {
    int32_t corner = 0;
    for (int32_t axis = 0; axis < update->axes; axis++) {
        const int64_t start = mote_get64(update->index_type, starts, axis);
        corner +=
            (int32_t)mote_clamp64(start, 0, update->room[2 * axis]) * update->room[2 * axis + 1];
    }
    for (int32_t n = 0; n < update->count; n++) {
        memcpy((uint8_t *)output + (corner + mote_at(&update->places, n)) * update->width,
               (const uint8_t *)values + n * update->width, (size_t)update->width);
    }
}

/* The input is [outer, depth, inner]. */
struct mote_lines {
    enum mote_type input_type, output_type;
    int32_t outer, depth, inner;
};

MOTE_INLINE int mote_exceeds(enum mote_type type, const void *values, int32_t one, int32_t other) {
    if (type == MOTE_FLOAT32) return mote_get_float(values, one) > mote_get_float(values, other);
    return mote_get64(type, values, one) > mote_get64(type, values, other);
}

/* Among equal values the first wins. */
MOTE_INLINE void mote_extreme_positions(const struct mote_lines *lines, int largest,
                                        const void *input, void *output) {
    for (int32_t n = 0; n < lines->outer * lines->inner; n++) {
        const int32_t start = n / lines->inner * lines->depth * lines->inner + n % lines->inner;
        int32_t best = 0;
        for (int32_t rival = 1; rival < lines->depth; rival++) {
            const int32_t here = start + rival * lines->inner, there = start + best * lines->inner;
            if (mote_exceeds(lines->input_type, input, largest ? here : there,
                             largest ? there : here)) {
                best = rival;
            }
        }
        mote_set(lines->output_type, output, n, best);
    }
}

#endif
