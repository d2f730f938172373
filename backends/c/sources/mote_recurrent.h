/* Layers that keep state from one run to the next: LSTM and SVDF. */
#ifndef MOTE_RECURRENT_H
#define MOTE_RECURRENT_H

#include "mote_fixed.h"
#include "mote_functions.h"
#include "mote_sums.h"

/* A constant matrix, to multiply vectors by. */
struct mote_product {
    int32_t columns;
    const void *weights;
    struct mote_weighting weighting;
};

/* One row times the vector of that number. */
MOTE_INLINE struct mote_sum mote_row_sum(const struct mote_product *product, int32_t row,
                                         const void *vectors, int32_t vector) {
    struct mote_sum sum = mote_no_sum();
    mote_add_products(&product->weighting, &sum, vectors, vector * product->columns,
                      product->weights, row * product->columns, product->columns);
    return sum;
}

MOTE_INLINE int32_t mote_integer_row(const struct mote_product *product, int32_t row,
                                     const void *vectors, int32_t vector) {
    return mote_integer_result(&product->weighting, mote_row_sum(product, row, vectors, vector),
                               row);
}

MOTE_INLINE float mote_float_row(const struct mote_product *product, int32_t row,
                                 const void *vectors, int32_t vector) {
    return mote_float_result(&product->weighting, mote_row_sum(product, row, vectors, vector), row);
}

/* The matrices have `cells` rows for each gate, in this order. */
enum { MOTE_INPUT_GATE, MOTE_FORGET_GATE, MOTE_CANDIDATE, MOTE_OUTPUT_GATE, MOTE_GATES };

struct mote_lstm {
    int32_t steps, batches, cells;
    int32_t step_stride, batch_stride; /* in vectors of the input and of the output */
    struct mote_product from_input, from_hidden;
};

/* cell   = clamp(kept(forget * cell) + admitted(input * candidate), low, high)
   hidden = emitted(output * squash(cell)) */
struct mote_integer_cell {
    struct mote_sigmoid logistic, tanh, squash;
    struct mote_stage kept, admitted, emitted;
    int32_t low, high;
};

/* A step's output is its new hidden state, which is copied once all cells have read the old one. */
MOTE_INLINE void mote_integer_lstm(const struct mote_lstm *lstm,
                                   const struct mote_integer_cell *how, const void *input,
                                   void *hidden, void *cells, void *output) {
    const enum mote_type type = lstm->from_hidden.weighting.input_type;
    for (int32_t turn = 0; turn < lstm->steps * lstm->batches; turn++) {
        const int32_t batch = turn % lstm->batches;
        const int32_t vector =
            turn / lstm->batches * lstm->step_stride + batch * lstm->batch_stride;
        mote_int16 *cell = (mote_int16 *)cells + batch * lstm->cells;
        for (int32_t n = 0; n < lstm->cells; n++) {
            int32_t gates[MOTE_GATES];
            for (int32_t gate = 0; gate < MOTE_GATES; gate++) {
                const int32_t row = gate * lstm->cells + n;
                const int64_t sum =
                    (int64_t)mote_integer_row(&lstm->from_input, row, input, vector) +
                    mote_integer_row(&lstm->from_hidden, row, hidden, batch);
                const int32_t x = (int32_t)mote_clamp64(sum, INT16_MIN, INT16_MAX);
                gates[gate] = gate == MOTE_CANDIDATE ? mote_sigmoid16(&how->tanh, x)
                                                     : mote_sigmoid16(&how->logistic, x);
            }
            const int32_t kept = mote_requantize(&how->kept, gates[MOTE_FORGET_GATE] * cell[n], 0);
            const int32_t admitted =
                mote_requantize(&how->admitted, gates[MOTE_INPUT_GATE] * gates[MOTE_CANDIDATE], 0);
            cell[n] = (int16_t)mote_clamp(kept + admitted, how->low, how->high);
            const int32_t product = gates[MOTE_OUTPUT_GATE] * mote_sigmoid16(&how->squash, cell[n]);
            mote_set(type, output, vector * lstm->cells + n,
                     mote_requantize(&how->emitted, product, 0));
        }
        for (int32_t n = 0; n < lstm->cells; n++) {
            mote_set(type, hidden, batch * lstm->cells + n,
                     mote_get(type, output, vector * lstm->cells + n));
        }
    }
}

/* clamp(function(x), low, high). */
struct mote_activation {
    mote_float_function *function;
    float low, high;
};

MOTE_INLINE float mote_activate(const struct mote_activation *activation, float x) {
    return mote_clamp_float(activation->function(x, 0), activation->low, activation->high);
}

MOTE_INLINE void mote_float_lstm(const struct mote_lstm *lstm,
                                 const struct mote_activation *candidate,
                                 const struct mote_activation *squash, float clip,
                                 const void *input, void *hidden, void *cells, void *output) {
    for (int32_t turn = 0; turn < lstm->steps * lstm->batches; turn++) {
        const int32_t batch = turn % lstm->batches;
        const int32_t vector =
            turn / lstm->batches * lstm->step_stride + batch * lstm->batch_stride;
        mote_float *cell = (mote_float *)cells + batch * lstm->cells;
        mote_float *out = (mote_float *)output + vector * lstm->cells;
        for (int32_t n = 0; n < lstm->cells; n++) {
            float gates[MOTE_GATES];
            for (int32_t gate = 0; gate < MOTE_GATES; gate++) {
                const int32_t row = gate * lstm->cells + n;
                const float x = mote_float_row(&lstm->from_input, row, input, vector) +
                                mote_float_row(&lstm->from_hidden, row, hidden, batch);
                gates[gate] = gate == MOTE_CANDIDATE ? mote_activate(candidate, x)
                                                     : mote_float_logistic(x, 0);
            }
            const float admitted = gates[MOTE_INPUT_GATE] * gates[MOTE_CANDIDATE];
            cell[n] = mote_clamp_float(gates[MOTE_FORGET_GATE] * cell[n] + admitted, -clip, clip);
            out[n] = gates[MOTE_OUTPUT_GATE] * mote_activate(squash, cell[n]);
        }
        memcpy((mote_float *)hidden + batch * lstm->cells, out, (size_t)lstm->cells * sizeof *out);
    }
}

/* Filters over the features, then filters over their recent results, which are the state. */
struct mote_svdf {
    int32_t batches, units, rank, memory;
    int32_t width; /* of a value of the state, in bytes */
    int32_t state_zero_point;
    struct mote_product features, history;
    struct mote_activation activation; /* of floats */
};

MOTE_INLINE void mote_filter_history(const struct mote_svdf *svdf, const void *input, void *state,
                                     void *output) {
    const struct mote_weighting *how = &svdf->history.weighting;
    const int32_t filters = svdf->units * svdf->rank;
    /* Each filter's oldest value moves to where the newest of the filter before it will go. */
    memmove(state, (uint8_t *)state + svdf->width,
            (size_t)((svdf->batches * filters * svdf->memory - 1) * svdf->width));
    for (int32_t n = 0; n < svdf->batches * filters; n++) {
        const int32_t newest = (n + 1) * svdf->memory - 1, row = n % filters, batch = n / filters;
        if (how->input_type == MOTE_FLOAT32) {
            mote_set_float(state, newest, mote_float_row(&svdf->features, row, input, batch));
        } else {
            const int32_t value = mote_integer_row(&svdf->features, row, input, batch);
            mote_set(how->input_type, state, newest, value + svdf->state_zero_point);
        }
    }
    for (int32_t n = 0; n < svdf->batches * svdf->units; n++) {
        const int32_t unit = n % svdf->units;
        if (how->input_type == MOTE_FLOAT32) {
            const float x = mote_float_row(&svdf->history, unit, state, n);
            mote_set_float(output, n, mote_activate(&svdf->activation, x));
        } else {
            mote_set(how->output_type, output, n, mote_integer_row(&svdf->history, unit, state, n));
        }
    }
}

#endif
