/* GATHER, GATHER_ND and EMBEDDING_LOOKUP. */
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

#endif
