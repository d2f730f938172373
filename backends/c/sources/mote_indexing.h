/* GATHER, GATHER_ND, EMBEDDING_LOOKUP, DYNAMIC_UPDATE_SLICE, ARG_MIN and ARG_MAX. */
#ifndef MOTE_INDEXING_H
#define MOTE_INDEXING_H

#include "mote_base.h"

/* The table is [batches, outer, extents..., row], and the indices are [batches, count, axes]. */
struct mote_gather_params {
    enum mote_type index_type;
    int32_t batches, outer, count, axes;
    const int32_t *extents;
    int32_t row_bytes;
    /* If there are scales, int8 rows are dequantized, with a scale for each of `blocks` blocks. */
    const float *scales;
    int32_t blocks;
};

MOTE_INLINE int mote_gather(const struct mote_gather_params *params, const void *table,
                            const void *indices, void *output) {
    for (int32_t n = 0; n < params->batches * params->outer * params->count; n++) {
        const int32_t tuple =
            n / (params->outer * params->count) * params->count + n % params->count;
        int32_t row = n / params->count;
        for (int32_t axis = 0; axis < params->axes; axis++) {
            const int64_t index =
                mote_get64(params->index_type, indices, tuple * params->axes + axis);
            if (index < 0 || index >= params->extents[axis]) return MOTE_BAD_INDEX;
            row = row * params->extents[axis] + (int32_t)index;
        }
        const int8_t *values = (const int8_t *)table + row * params->row_bytes;
        if (!params->scales) {
            memcpy((int8_t *)output + n * params->row_bytes, values, (size_t)params->row_bytes);
            continue;
        }
        for (int32_t i = 0; i < params->row_bytes; i++) {
            const float scale =
                params->scales[row * params->blocks + i / (params->row_bytes / params->blocks)];
            mote_set_float(output, n * params->row_bytes + i, (float)values[i] * scale);
        }
    }
    return MOTE_OK;
}

struct mote_update_params {
    enum mote_type index_type;
    int32_t axes, width;   /* `width` is the size of an element in bytes. */
    const int32_t *limits; /* Each axis has its largest valid start, and its stride. */
    int32_t count;
    struct mote_view offsets; /* It gives the offset of each update from the start. */
};

/* Writes `values` into `output` at `starts`, each of which is clamped so that they fit. */
MOTE_INLINE void mote_dynamic_update_slice(const struct mote_update_params *update,
                                           const void *values, const void *starts, void *output) {
    int32_t origin = 0;
    for (int32_t axis = 0; axis < update->axes; axis++) {
        const int64_t start = mote_get64(update->index_type, starts, axis);
        origin += (int32_t)mote_clamp64(start, 0, update->limits[2 * axis]) *
                  update->limits[2 * axis + 1];
    }
    for (int32_t n = 0; n < update->count; n++) {
        memcpy((uint8_t *)output + (origin + mote_view_index(&update->offsets, n)) * update->width,
               (const uint8_t *)values + n * update->width, (size_t)update->width);
    }
}

/* The input is [outer, depth, inner]. */
struct mote_arg_params {
    enum mote_type input_type, output_type;
    int32_t outer, depth, inner;
};

MOTE_INLINE int mote_is_greater(enum mote_type type, const void *values, int32_t one,
                                int32_t other) {
    if (type == MOTE_FLOAT32) return mote_get_float(values, one) > mote_get_float(values, other);
    return mote_get64(type, values, one) > mote_get64(type, values, other);
}

/* ARG_MIN or ARG_MAX. The first of equal values wins. */
MOTE_INLINE void mote_arg_min_max(const struct mote_arg_params *params, int is_max,
                                  const void *input, void *output) {
    for (int32_t n = 0; n < params->outer * params->inner; n++) {
        const int32_t start = n / params->inner * params->depth * params->inner + n % params->inner;
        int32_t best = 0;
        for (int32_t k = 1; k < params->depth; k++) {
            const int32_t current = start + k * params->inner,
                          best_so_far = start + best * params->inner;
            if (mote_is_greater(params->input_type, input, is_max ? current : best_so_far,
                                is_max ? best_so_far : current)) {
                best = k;
            }
        }
        mote_set(params->output_type, output, n, best);
    }
}

#endif
