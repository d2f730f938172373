/* Cutting a stream into frames, and joining frames. Each keeps some of the stream as its state. */
#ifndef MOTE_STREAMS_H
#define MOTE_STREAMS_H

#include "mote_base.h"

/* Each stream's timeline is `remembered` int16 samples of history, then `length` new ones. */
struct mote_framing {
    int32_t streams, length, remembered;
    int32_t frames, size, step;
};

MOTE_INLINE int16_t mote_sample_at(const struct mote_framing *framing, const void *history,
                                   const void *input, int32_t stream, int32_t time) {
    const int32_t kept = framing->remembered;
    if (time < kept) return ((const mote_int16 *)history)[stream * kept + time];
    return ((const mote_int16 *)input)[stream * framing->length + time - kept];
}

/* Cuts frames from the timeline, whose end becomes the history. A delay is one such frame. */
MOTE_INLINE void mote_cut_frames(const struct mote_framing *framing, const void *input,
                                 void *output, void *history) {
    mote_int16 *out = (mote_int16 *)output, *kept = (mote_int16 *)history;
    for (int32_t stream = 0; stream < framing->streams; stream++) {
        for (int32_t frame = 0; frame < framing->frames; frame++) {
            for (int32_t at = 0; at < framing->size; at++) {
                *out++ =
                    mote_sample_at(framing, history, input, stream, frame * framing->step + at);
            }
        }
        for (int32_t at = 0; at < framing->remembered; at++) {
            *kept++ = mote_sample_at(framing, history, input, stream, framing->length + at);
        }
    }
}

/* The frames that begin before the stream does are zeros. `early` counts those still to come. */
MOTE_INLINE void mote_blank_early_frames(const struct mote_framing *framing, void *output,
                                         void *is_valid, void *early) {
    const int32_t left = mote_get(MOTE_INT32, early, 0), blank = mote_min(left, framing->frames);
    for (int32_t stream = 0; stream < framing->streams; stream++) {
        memset((mote_int16 *)output + stream * framing->frames * framing->size, 0,
               (size_t)(blank * framing->size) * sizeof(int16_t));
    }
    mote_set(MOTE_BOOL, is_valid, 0, !left);
    mote_set(MOTE_INT32, early, 0, left - blank);
}

/* The state is the `remembered` samples that later frames will add to. int16 saturates. */
MOTE_INLINE void mote_overlap_frames(const struct mote_framing *framing, enum mote_type type,
                                     const void *input, void *output, void *unfinished) {
    const int32_t length = framing->length, kept = framing->remembered, step = framing->step;
    for (int32_t n = 0; n < framing->streams * (length + kept); n++) {
        const int32_t stream = n / (length + kept), time = n % (length + kept);
        const int32_t first = time < framing->size ? 0 : (time - framing->size) / step + 1;
        const int32_t stop = mote_min(time / step + 1, framing->frames);
        const int32_t start = stream * framing->frames * framing->size + time;
        const int32_t at = time < length ? stream * length + time : stream * kept + time - length;
        void *const target = time < length ? output : unfinished;
        if (type == MOTE_FLOAT32) {
            float sum = time < kept ? mote_get_float(unfinished, stream * kept + time) : 0;
            for (int32_t frame = first; frame < stop; frame++) {
                sum += mote_get_float(input, start + frame * (framing->size - step));
            }
            mote_set_float(target, at, sum);
        } else {
            int32_t sum = time < kept ? mote_get(type, unfinished, stream * kept + time) : 0;
            for (int32_t frame = first; frame < stop; frame++) {
                sum = mote_saturate16(
                    sum + mote_get(type, input, start + frame * (framing->size - step)));
            }
            mote_set(type, target, at, sum);
        }
    }
}

/* Each of `batches` queues holds the latest `depth` rows, oldest first. */
struct mote_queue {
    int32_t batches, depth, row_bytes;
    int32_t period; /* a result is due once in so many runs */
};

MOTE_INLINE void mote_enqueue(const struct mote_queue *queue, const void *rows, void *latest) {
    const int32_t row = queue->row_bytes, older = (queue->depth - 1) * row;
    for (int32_t batch = 0; batch < queue->batches; batch++) {
        uint8_t *first = (uint8_t *)latest + batch * (older + row);
        memmove(first, first + row, (size_t)older);
        mote_copy((const uint8_t *)rows + batch * row, first + older, row);
    }
}

/* The first frame stands in for all before it. The output is the stack that was last due. */
MOTE_INLINE void mote_stack_frames(const struct mote_queue *queue, int32_t right_context,
                                   const void *input, void *output, void *is_valid, void *recent,
                                   void *last_stack, void *runs) {
    const int32_t run = (int32_t)mote_get64(MOTE_INT64, runs, 0),
                  bytes = queue->depth * queue->row_bytes;
    for (int32_t times = run ? 1 : queue->depth; times; times--) mote_enqueue(queue, input, recent);
    const int is_due = run >= right_context && (run - right_context) % queue->period == 0;
    if (is_due) mote_copy(recent, last_stack, bytes);
    mote_copy(last_stack, output, bytes);
    mote_set(MOTE_BOOL, is_valid, 0, is_due);
    /* Only its place in the period matters, so the count goes round rather than overflow. */
    mote_set(MOTE_INT64, runs, 0,
             run - right_context == queue->period ? right_context + 1 : run + 1);
}

MOTE_INLINE int mote_latest_steps(const struct mote_queue *queue, const void *input, void *output,
                                  void *latest, void *runs) {
    const int32_t run = ((int32_t)mote_get64(MOTE_INT64, runs, 0) + 1) % queue->period;
    mote_enqueue(queue, input, latest);
    mote_copy(latest, output, queue->batches * queue->depth * queue->row_bytes);
    mote_set(MOTE_INT64, runs, 0, run);
    return run ? MOTE_SKIP_THE_REST : MOTE_OK;
}

#endif
