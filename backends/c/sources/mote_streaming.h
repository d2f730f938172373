/* SignalDelay, SignalFramer, SignalOverlapAdd, SignalStacker and CIRCULAR_BUFFER. Each keeps part
   of its stream as state. */
#ifndef MOTE_STREAMING_H
#define MOTE_STREAMING_H

#include "mote_base.h"

/* Each stream is `kept` int16 samples from earlier runs, then `length` new ones. */
struct mote_frame_params {
    int32_t streams, length, kept;
    int32_t frames, size, step;
};

MOTE_INLINE int16_t mote_sample_at(const struct mote_frame_params *framing, const void *history,
                                   const void *input, int32_t stream, int32_t time) {
    const int32_t kept = framing->kept;
    if (time < kept) return ((const mote_int16 *)history)[stream * kept + time];
    return ((const mote_int16 *)input)[stream * framing->length + time - kept];
}

/* Cuts frames from each stream, and keeps its end as the history. SignalDelay is one such frame. */
MOTE_INLINE void mote_framer(const struct mote_frame_params *framing, const void *input,
                             void *output, void *history) {
    mote_int16 *out = (mote_int16 *)output, *kept = (mote_int16 *)history;
    for (int32_t stream = 0; stream < framing->streams; stream++) {
        for (int32_t frame = 0; frame < framing->frames; frame++) {
            for (int32_t i = 0; i < framing->size; i++) {
                *out++ = mote_sample_at(framing, history, input, stream, frame * framing->step + i);
            }
        }
        for (int32_t i = 0; i < framing->kept; i++) {
            *kept++ = mote_sample_at(framing, history, input, stream, framing->length + i);
        }
    }
}

/* Zeroes the frames that begin before the stream does. `pending` counts those still to come. */
MOTE_INLINE void mote_zero_early_frames(const struct mote_frame_params *framing, void *output,
                                        void *is_valid, void *pending) {
    const int32_t left = mote_get(MOTE_INT32, pending, 0), blank = mote_min(left, framing->frames);
    for (int32_t stream = 0; stream < framing->streams; stream++) {
        memset((mote_int16 *)output + stream * framing->frames * framing->size, 0,
               (size_t)(blank * framing->size) * sizeof(int16_t));
    }
    mote_set(MOTE_BOOL, is_valid, 0, !left);
    mote_set(MOTE_INT32, pending, 0, left - blank);
}

/* The state is the `kept` samples that later frames will add to. int16 sums saturate. */
MOTE_INLINE void mote_overlap_add(const struct mote_frame_params *framing, enum mote_type type,
                                  const void *input, void *output, void *state) {
    const int32_t length = framing->length, kept = framing->kept, step = framing->step;
    for (int32_t n = 0; n < framing->streams * (length + kept); n++) {
        const int32_t stream = n / (length + kept), time = n % (length + kept);
        const int32_t first = time < framing->size ? 0 : (time - framing->size) / step + 1;
        const int32_t stop = mote_min(time / step + 1, framing->frames);
        const int32_t start = stream * framing->frames * framing->size + time;
        const int32_t i = time < length ? stream * length + time : stream * kept + time - length;
        void *const target = time < length ? output : state;
        if (type == MOTE_FLOAT32) {
            float sum = time < kept ? mote_get_float(state, stream * kept + time) : 0;
            for (int32_t frame = first; frame < stop; frame++) {
                sum += mote_get_float(input, start + frame * (framing->size - step));
            }
            mote_set_float(target, i, sum);
        } else {
            int32_t sum = time < kept ? mote_get(type, state, stream * kept + time) : 0;
            for (int32_t frame = first; frame < stop; frame++) {
                sum = mote_saturate16(
                    sum + mote_get(type, input, start + frame * (framing->size - step)));
            }
            mote_set(type, target, i, sum);
        }
    }
}

/* Each of `batches` queues holds the latest `depth` rows, oldest first. */
struct mote_queue {
    int32_t batches, depth, row_bytes;
    int32_t period; /* There is an output once in `period` runs. */
};

MOTE_INLINE void mote_enqueue(const struct mote_queue *queue, const void *rows, void *latest) {
    const int32_t row = queue->row_bytes, older = (queue->depth - 1) * row;
    for (int32_t batch = 0; batch < queue->batches; batch++) {
        uint8_t *first = (uint8_t *)latest + batch * (older + row);
        memmove(first, first + row, (size_t)older);
        mote_copy((const uint8_t *)rows + batch * row, first + older, row);
    }
}

/* The first frame also fills the left context. An invalid output repeats the last valid one. */
MOTE_INLINE void mote_stacker(const struct mote_queue *queue, int32_t right_context,
                              const void *input, void *output, void *is_valid, void *recent,
                              void *last_stack, void *runs) {
    const int32_t run = (int32_t)mote_get64(MOTE_INT64, runs, 0),
                  bytes = queue->depth * queue->row_bytes;
    for (int32_t times = run ? 1 : queue->depth; times; times--) mote_enqueue(queue, input, recent);
    const int is_ready = run >= right_context && (run - right_context) % queue->period == 0;
    if (is_ready) mote_copy(recent, last_stack, bytes);
    mote_copy(last_stack, output, bytes);
    mote_set(MOTE_BOOL, is_valid, 0, is_ready);
    /* Only the phase matters, so the counter wraps around before it can overflow. */
    mote_set(MOTE_INT64, runs, 0,
             run - right_context == queue->period ? right_context + 1 : run + 1);
}

MOTE_INLINE int mote_circular_buffer(const struct mote_queue *queue, const void *input,
                                     void *output, void *latest, void *runs) {
    const int32_t run = ((int32_t)mote_get64(MOTE_INT64, runs, 0) + 1) % queue->period;
    mote_enqueue(queue, input, latest);
    mote_copy(latest, output, queue->batches * queue->depth * queue->row_bytes);
    mote_set(MOTE_INT64, runs, 0, run);
    return run ? MOTE_ABORT : MOTE_OK;
}

#endif
