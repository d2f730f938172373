/* TFLite_Detection_PostProcess: keeps the best of each group of overlapping boxes. */
#ifndef MOTE_BOXES_H
#define MOTE_BOXES_H

#include "mote_base.h"

/* A matrix with a row for each anchor. */
struct mote_reals {
    enum mote_type type;
    int32_t columns;
    float scale, zero_point;
};

/* With `by_class`, each class is a group. Otherwise there is one group, a candidate is an anchor
   with its best score, and each that is kept reports its `classes_per_box` best classes. */
struct mote_detection {
    struct mote_reals encodings, scores, anchors;
    const float *divisors; /* of an encoding's y, x, height and width */
    int32_t count;         /* of anchors */
    int32_t classes;       /* the last ones of each anchor's scores */
    int32_t by_class, classes_per_box, most, most_in_group;
    int32_t rows; /* of each output */
    float lowest_score, overlap_limit;
};

/* Among equal scores, the lower number comes first. */
struct mote_candidate {
    int32_t number;
    float score;
};

MOTE_INLINE float mote_real(const struct mote_reals *reals, const void *values, int32_t row,
                            int32_t column) {
    const int32_t at = row * reals->columns + column;
    const float stored = reals->type == MOTE_FLOAT32 ? mote_get_float(values, at)
                                                     : (float)mote_get(reals->type, values, at);
    return (stored - reals->zero_point) * reals->scale;
}

MOTE_INLINE float mote_score(const struct mote_detection *how, const void *scores, int32_t anchor,
                             int32_t label) {
    return mote_real(&how->scores, scores, anchor, how->scores.columns - how->classes + label);
}

/* An encoding moves and stretches its anchor. A box is top, left, bottom, right. */
MOTE_INLINE int mote_decode_boxes(const struct mote_detection *how, const void *encodings,
                                  const void *anchors, mote_float *boxes) {
    for (int32_t n = 0; n < 2 * how->count; n++) {
        const int32_t anchor = n / 2, axis = n % 2;
        const double size = mote_real(&how->anchors, anchors, anchor, axis + 2);
        const double move =
            mote_real(&how->encodings, encodings, anchor, axis) / (double)how->divisors[axis];
        const double stretch = mote_real(&how->encodings, encodings, anchor, axis + 2) /
                               (double)how->divisors[axis + 2];
        const float centre = (float)(move * size + mote_real(&how->anchors, anchors, anchor, axis));
        const float half = (float)(exp(stretch) / 2 * size);
        if (half < 0) return MOTE_OUT_OF_RANGE;
        boxes[4 * anchor + axis] = centre - half, boxes[4 * anchor + axis + 2] = centre + half;
    }
    return MOTE_OK;
}

/* Intersection over union, or 0 with an empty box. */
static inline float mote_overlap(const mote_float *a, const mote_float *b) {
    const float area = (a[2] - a[0]) * (a[3] - a[1]), other = (b[2] - b[0]) * (b[3] - b[1]);
    const float height = fminf(a[2], b[2]) - fmaxf(a[0], b[0]),
                width = fminf(a[3], b[3]) - fmaxf(a[1], b[1]);
    const float shared = fmaxf(height, 0) * fmaxf(width, 0);
    return area <= 0 || other <= 0 ? 0 : shared / (area + other - shared);
}

/* Whether the candidate comes after `last`, and before `best`, which has a lower number or is -1.
 */
MOTE_INLINE int mote_is_between(struct mote_candidate last, struct mote_candidate it,
                                struct mote_candidate best) {
    const int is_later =
        it.score < last.score || (it.score == last.score && it.number > last.number);
    return is_later && (best.number < 0 || it.score > best.score);
}

/* The best candidate after `last` whose group has room, and no kept box that it overlaps too much.
   Searching all of them for each result needs no memory in which to sort them. */
MOTE_INLINE struct mote_candidate mote_next_box(const struct mote_detection *how,
                                                const void *scores, const mote_float *boxes,
                                                const mote_int32 *kept, int32_t found,
                                                struct mote_candidate last) {
    struct mote_candidate best = {-1, 0}, it;
    for (it.number = 0; it.number < how->count * (how->by_class ? how->classes : 1); it.number++) {
        const int32_t group = it.number / how->count, anchor = it.number % how->count;
        it.score = mote_score(how, scores, anchor, group);
        for (int32_t label = 1; label < how->classes && !how->by_class; label++) {
            const float score = mote_score(how, scores, anchor, label);
            if (score > it.score || score != score) it.score = score;
        }
        if (!(it.score >= how->lowest_score) || !mote_is_between(last, it, best)) continue;
        int32_t room = how->most_in_group;
        for (int32_t n = 0; n < found && room > 0; n++) {
            if (kept[n] / how->count != group) continue;
            const float overlap =
                mote_overlap(boxes + 4 * anchor, boxes + 4 * (kept[n] % how->count));
            room = overlap > how->overlap_limit ? 0 : room - 1;
        }
        if (room > 0) best = it;
    }
    return best;
}

MOTE_INLINE struct mote_candidate mote_next_class(const struct mote_detection *how,
                                                  const void *scores, int32_t anchor,
                                                  struct mote_candidate last) {
    struct mote_candidate best = {-1, 0}, it;
    for (it.number = 0; it.number < how->classes; it.number++) {
        it.score = mote_score(how, scores, anchor, it.number);
        if (mote_is_between(last, it, best)) best = it;
    }
    return best;
}

/* `scratch` holds four floats for each anchor, and an int32 for each result. */
MOTE_INLINE int mote_detect(const struct mote_detection *how, const void *encodings,
                            const void *scores, const void *anchors, void *out_boxes,
                            void *out_classes, void *out_scores, void *out_count, void *scratch) {
    const struct mote_candidate start = {-1, INFINITY};
    mote_float *const boxes = (mote_float *)scratch;
    mote_int32 *const kept = (mote_int32 *)scratch + 4 * how->count;
    if (mote_decode_boxes(how, encodings, anchors, boxes)) return MOTE_OUT_OF_RANGE;
    memset(out_boxes, 0, (size_t)how->rows * 4 * sizeof(float));
    memset(out_classes, 0, (size_t)how->rows * sizeof(float));
    memset(out_scores, 0, (size_t)how->rows * sizeof(float));
    int32_t found = 0;
    for (struct mote_candidate box = start; found < how->most; kept[found++] = box.number) {
        box = mote_next_box(how, scores, boxes, kept, found, box);
        if (box.number < 0) break;
        const int32_t anchor = box.number % how->count,
                      stride = how->by_class ? 1 : how->classes_per_box;
        struct mote_candidate label = start;
        for (int32_t n = 0; n < mote_min(stride, how->classes); n++) {
            if (how->by_class) label.number = box.number / how->count, label.score = box.score;
            else label = mote_next_class(how, scores, anchor, label);
            mote_copy(boxes + 4 * anchor, (mote_float *)out_boxes + 4 * (found * stride + n), 16);
            mote_set_float(out_classes, found * stride + n, (float)label.number);
            mote_set_float(out_scores, found * stride + n, label.score);
        }
    }
    mote_set_float(out_count, 0, (float)found);
    return MOTE_OK;
}

#endif
