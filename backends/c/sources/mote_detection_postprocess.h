/* TFLite_Detection_PostProcess: box decoding and non-max suppression (NMS). */
#ifndef MOTE_DETECTION_POSTPROCESS_H
#define MOTE_DETECTION_POSTPROCESS_H

#include "mote_base.h"

/* A float or quantized matrix with a row for each anchor. */
struct mote_anchor_matrix {
    enum mote_type type;
    int32_t columns;
    float scale, zero_point;
};

/* Regular NMS treats each class as a group. Fast NMS has one group, in which a candidate is an
   anchor with its best score, and each detection reports its `classes_per_box` best classes. */
struct mote_detection_params {
    struct mote_anchor_matrix encodings, scores, anchors;
    const float *box_scales; /* These are y_scale, x_scale, h_scale and w_scale. */
    int32_t num_anchors;
    int32_t num_classes; /* They are the last columns of the scores. */
    int32_t use_regular_nms, classes_per_box, max_detections, max_per_group;
    int32_t output_rows;
    float score_threshold, iou_threshold;
};

/* Among equal scores, the lower id comes first. */
struct mote_candidate {
    int32_t id;
    float score;
};

MOTE_INLINE float mote_dequantized(const struct mote_anchor_matrix *matrix, const void *values,
                                   int32_t row, int32_t column) {
    const int32_t i = row * matrix->columns + column;
    const float value = matrix->type == MOTE_FLOAT32 ? mote_get_float(values, i)
                                                     : (float)mote_get(matrix->type, values, i);
    return (value - matrix->zero_point) * matrix->scale;
}

MOTE_INLINE float mote_score(const struct mote_detection_params *params, const void *scores,
                             int32_t anchor, int32_t label) {
    return mote_dequantized(&params->scores, scores, anchor,
                            params->scores.columns - params->num_classes + label);
}

/* Applies each center-size encoding to its anchor. A box is ymin, xmin, ymax, xmax. */
MOTE_INLINE int mote_decode_boxes(const struct mote_detection_params *params, const void *encodings,
                                  const void *anchors, mote_float *boxes) {
    for (int32_t n = 0; n < 2 * params->num_anchors; n++) {
        const int32_t anchor = n / 2, axis = n % 2;
        const double size = mote_dequantized(&params->anchors, anchors, anchor, axis + 2);
        const double offset = mote_dequantized(&params->encodings, encodings, anchor, axis) /
                              (double)params->box_scales[axis];
        const double log_size = mote_dequantized(&params->encodings, encodings, anchor, axis + 2) /
                                (double)params->box_scales[axis + 2];
        const float center =
            (float)(offset * size + mote_dequantized(&params->anchors, anchors, anchor, axis));
        const float half = (float)(exp(log_size) / 2 * size);
        if (half < 0) return MOTE_OUT_OF_RANGE;
        boxes[4 * anchor + axis] = center - half, boxes[4 * anchor + axis + 2] = center + half;
    }
    return MOTE_OK;
}

/* Intersection over union, which is 0 if either box is empty. */
static inline float mote_iou(const mote_float *a, const mote_float *b) {
    const float area = (a[2] - a[0]) * (a[3] - a[1]), other_area = (b[2] - b[0]) * (b[3] - b[1]);
    const float height = fminf(a[2], b[2]) - fmaxf(a[0], b[0]),
                width = fminf(a[3], b[3]) - fmaxf(a[1], b[1]);
    const float intersection = fmaxf(height, 0) * fmaxf(width, 0);
    return area <= 0 || other_area <= 0 ? 0 : intersection / (area + other_area - intersection);
}

/* Whether the candidate ranks after `last` and before `best`, whose id is lower or is -1. */
MOTE_INLINE int mote_is_between(struct mote_candidate last, struct mote_candidate candidate,
                                struct mote_candidate best) {
    const int is_later =
        candidate.score < last.score || (candidate.score == last.score && candidate.id > last.id);
    return is_later && (best.id < 0 || candidate.score > best.score);
}

/* Returns the best candidate after `last` whose group is not full and which no selected box
   suppresses. Searching again for each detection saves the memory that sorting would need. */
MOTE_INLINE struct mote_candidate mote_next_box(const struct mote_detection_params *params,
                                                const void *scores, const mote_float *boxes,
                                                const mote_int32 *selected, int32_t found,
                                                struct mote_candidate last) {
    struct mote_candidate best = {-1, 0}, candidate;
    const int32_t groups = params->use_regular_nms ? params->num_classes : 1;
    for (candidate.id = 0; candidate.id < groups * params->num_anchors; candidate.id++) {
        const int32_t group = candidate.id / params->num_anchors,
                      anchor = candidate.id % params->num_anchors;
        candidate.score = mote_score(params, scores, anchor, group);
        for (int32_t label = 1; label < params->num_classes && !params->use_regular_nms; label++) {
            const float score = mote_score(params, scores, anchor, label);
            if (score > candidate.score || score != score) candidate.score = score;
        }
        if (!(candidate.score >= params->score_threshold) ||
            !mote_is_between(last, candidate, best))
            continue;
        int32_t slots = params->max_per_group;
        for (int32_t n = 0; n < found && slots > 0; n++) {
            if (selected[n] / params->num_anchors != group) continue;
            const float iou =
                mote_iou(boxes + 4 * anchor, boxes + 4 * (selected[n] % params->num_anchors));
            slots = iou > params->iou_threshold ? 0 : slots - 1;
        }
        if (slots > 0) best = candidate;
    }
    return best;
}

MOTE_INLINE struct mote_candidate mote_next_class(const struct mote_detection_params *params,
                                                  const void *scores, int32_t anchor,
                                                  struct mote_candidate last) {
    struct mote_candidate best = {-1, 0}, candidate;
    for (candidate.id = 0; candidate.id < params->num_classes; candidate.id++) {
        candidate.score = mote_score(params, scores, anchor, candidate.id);
        if (mote_is_between(last, candidate, best)) best = candidate;
    }
    return best;
}

/* `scratch` holds four floats for each anchor, and an int32 for each detection. */
MOTE_INLINE int mote_detection_postprocess(const struct mote_detection_params *params,
                                           const void *encodings, const void *scores,
                                           const void *anchors, void *out_boxes, void *out_classes,
                                           void *out_scores, void *out_count, void *scratch) {
    const struct mote_candidate start = {-1, INFINITY};
    mote_float *const boxes = (mote_float *)scratch;
    mote_int32 *const selected = (mote_int32 *)scratch + 4 * params->num_anchors;
    if (mote_decode_boxes(params, encodings, anchors, boxes)) return MOTE_OUT_OF_RANGE;
    memset(out_boxes, 0, (size_t)params->output_rows * 4 * sizeof(float));
    memset(out_classes, 0, (size_t)params->output_rows * sizeof(float));
    memset(out_scores, 0, (size_t)params->output_rows * sizeof(float));
    int32_t found = 0;
    for (struct mote_candidate box = start; found < params->max_detections;
         selected[found++] = box.id) {
        box = mote_next_box(params, scores, boxes, selected, found, box);
        if (box.id < 0) break;
        const int32_t anchor = box.id % params->num_anchors,
                      stride = params->use_regular_nms ? 1 : params->classes_per_box;
        struct mote_candidate label = start;
        for (int32_t n = 0; n < mote_min(stride, params->num_classes); n++) {
            if (params->use_regular_nms)
                label.id = box.id / params->num_anchors, label.score = box.score;
            else label = mote_next_class(params, scores, anchor, label);
            mote_copy(boxes + 4 * anchor, (mote_float *)out_boxes + 4 * (found * stride + n), 16);
            mote_set_float(out_classes, found * stride + n, (float)label.id);
            mote_set_float(out_scores, found * stride + n, label.score);
        }
    }
    mote_set_float(out_count, 0, (float)found);
    return MOTE_OK;
}

#endif
