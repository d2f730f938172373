/* UNIDIRECTIONAL_SEQUENCE_LSTM and SVDF, which keep state from one run to the next. */
#ifndef MOTE_RECURRENT_H
#define MOTE_RECURRENT_H

#include "mote_fixed_point.h"
#include "mote_elementwise.h"
#include "mote_dot.h"

/* A matrix of weights with its bias and output stage. */
struct mote_matrix {
    int32_t columns;
    const void *weights;
    struct mote_dot_params dot;
};

/* The dot product of one row of the matrix with one of `vectors`. */
MOTE_INLINE struct mote_accumulator mote_row_dot(const struct mote_matrix *matrix, int32_t row,
                                                 const void *vectors, int32_t vector) {
    struct mote_accumulator sum = {0, 0, 0};
    mote_dot(&matrix->dot, &sum, vectors, vector * matrix->columns, matrix->weights,
             row * matrix->columns, matrix->columns);
    return sum;
}

MOTE_INLINE int32_t mote_integer_row(const struct mote_matrix *matrix, int32_t row,
                                     const void *vectors, int32_t vector) {
    return mote_integer_result(&matrix->dot, mote_row_dot(matrix, row, vectors, vector), row);
}

MOTE_INLINE float mote_float_row(const struct mote_matrix *matrix, int32_t row, const void *vectors,
                                 int32_t vector) {
    return mote_float_result(&matrix->dot, mote_row_dot(matrix, row, vectors, vector), row);
}

/* The matrices have `cells` rows for each gate, in this order. */
enum { MOTE_INPUT_GATE, MOTE_FORGET_GATE, MOTE_CELL_GATE, MOTE_OUTPUT_GATE, MOTE_GATES };

struct mote_lstm_params {
    int32_t steps, batches, cells;
    int32_t step_stride, batch_stride; /* They count vectors of the input and output. */
    struct mote_matrix input_weights, recurrent_weights;
};

/* cell   = clamp(forget_stage(forget_gate * cell) + input_stage(input_gate * cell_gate))
   hidden = hidden_stage(output_gate * cell_tanh(cell)) */
struct mote_lstm_cell_params {
    struct mote_sigmoid_params logistic, tanh, cell_tanh;
    struct mote_output_stage forget_stage, input_stage, hidden_stage;
    int32_t cell_min, cell_max;
};

/* A step's output is its new hidden state, which is copied once all cells have read the old one. */
MOTE_INLINE void mote_lstm_integer(const struct mote_lstm_params *lstm,
                                   const struct mote_lstm_cell_params *params, const void *input,
                                   void *hidden, void *cells, void *output) {
    const enum mote_type type = lstm->recurrent_weights.dot.input_type;
    for (int32_t step = 0; step < lstm->steps * lstm->batches; step++) {
        const int32_t batch = step % lstm->batches;
        const int32_t vector =
            step / lstm->batches * lstm->step_stride + batch * lstm->batch_stride;
        mote_int16 *cell = (mote_int16 *)cells + batch * lstm->cells;
        for (int32_t n = 0; n < lstm->cells; n++) {
            int32_t gates[MOTE_GATES];
            for (int32_t gate = 0; gate < MOTE_GATES; gate++) {
                const int32_t row = gate * lstm->cells + n;
                const int64_t sum =
                    (int64_t)mote_integer_row(&lstm->input_weights, row, input, vector) +
                    mote_integer_row(&lstm->recurrent_weights, row, hidden, batch);
                const int32_t x = (int32_t)mote_clamp64(sum, INT16_MIN, INT16_MAX);
                gates[gate] = gate == MOTE_CELL_GATE ? mote_sigmoid_s16(&params->tanh, x)
                                                     : mote_sigmoid_s16(&params->logistic, x);
            }
            const int32_t retained =
                mote_requantize(&params->forget_stage, gates[MOTE_FORGET_GATE] * cell[n], 0);
            const int32_t update = mote_requantize(
                &params->input_stage, gates[MOTE_INPUT_GATE] * gates[MOTE_CELL_GATE], 0);
            cell[n] = (int16_t)mote_clamp(retained + update, params->cell_min, params->cell_max);
            const int32_t product =
                gates[MOTE_OUTPUT_GATE] * mote_sigmoid_s16(&params->cell_tanh, cell[n]);
            mote_set(type, output, vector * lstm->cells + n,
                     mote_requantize(&params->hidden_stage, product, 0));
        }
        for (int32_t n = 0; n < lstm->cells; n++) {
            mote_set(type, hidden, batch * lstm->cells + n,
                     mote_get(type, output, vector * lstm->cells + n));
        }
    }
}

/* An activation is clamp(function(x), act_min, act_max). */
struct mote_activation {
    mote_float_function *function;
    float act_min, act_max;
};

MOTE_INLINE float mote_activate(const struct mote_activation *activation, float x) {
    return mote_clamp_float(activation->function(x, 0), activation->act_min, activation->act_max);
}

MOTE_INLINE void mote_lstm_float(const struct mote_lstm_params *lstm,
                                 const struct mote_activation *gate_activation,
                                 const struct mote_activation *cell_activation, float clip,
                                 const void *input, void *hidden, void *cells, void *output) {
    for (int32_t step = 0; step < lstm->steps * lstm->batches; step++) {
        const int32_t batch = step % lstm->batches;
        const int32_t vector =
            step / lstm->batches * lstm->step_stride + batch * lstm->batch_stride;
        mote_float *cell = (mote_float *)cells + batch * lstm->cells;
        mote_float *out = (mote_float *)output + vector * lstm->cells;
        for (int32_t n = 0; n < lstm->cells; n++) {
            float gates[MOTE_GATES];
            for (int32_t gate = 0; gate < MOTE_GATES; gate++) {
                const int32_t row = gate * lstm->cells + n;
                const float x = mote_float_row(&lstm->input_weights, row, input, vector) +
                                mote_float_row(&lstm->recurrent_weights, row, hidden, batch);
                gates[gate] = gate == MOTE_CELL_GATE ? mote_activate(gate_activation, x)
                                                     : mote_float_logistic(x, 0);
            }
            const float update = gates[MOTE_INPUT_GATE] * gates[MOTE_CELL_GATE];
            cell[n] = mote_clamp_float(gates[MOTE_FORGET_GATE] * cell[n] + update, -clip, clip);
            out[n] = gates[MOTE_OUTPUT_GATE] * mote_activate(cell_activation, cell[n]);
        }
        memcpy((mote_float *)hidden + batch * lstm->cells, out, (size_t)lstm->cells * sizeof *out);
    }
}

/* SVDF applies feature filters to the input, then time filters to the state: their history. */
struct mote_svdf_params {
    int32_t batches, units, rank, memory_size;
    int32_t width; /* This is the size of an element of the state in bytes. */
    int32_t state_zero_point;
    struct mote_matrix feature_weights, time_weights;
    struct mote_activation activation; /* Only a float SVDF uses it. */
};

MOTE_INLINE void mote_svdf(const struct mote_svdf_params *svdf, const void *input, void *state,
                           void *output) {
    const struct mote_dot_params *params = &svdf->time_weights.dot;
    const int32_t filters = svdf->units * svdf->rank;
    /* Each filter's oldest value moves to where the newest of the filter before it will go. */
    memmove(state, (uint8_t *)state + svdf->width,
            (size_t)((svdf->batches * filters * svdf->memory_size - 1) * svdf->width));
    for (int32_t n = 0; n < svdf->batches * filters; n++) {
        const int32_t newest = (n + 1) * svdf->memory_size - 1, row = n % filters,
                      batch = n / filters;
        if (params->input_type == MOTE_FLOAT32) {
            mote_set_float(state, newest,
                           mote_float_row(&svdf->feature_weights, row, input, batch));
        } else {
            const int32_t value = mote_integer_row(&svdf->feature_weights, row, input, batch);
            mote_set(params->input_type, state, newest, value + svdf->state_zero_point);
        }
    }
    for (int32_t n = 0; n < svdf->batches * svdf->units; n++) {
        const int32_t unit = n % svdf->units;
        if (params->input_type == MOTE_FLOAT32) {
            const float x = mote_float_row(&svdf->time_weights, unit, state, n);
            mote_set_float(output, n, mote_activate(&svdf->activation, x));
        } else {
            mote_set(params->output_type, output, n,
                     mote_integer_row(&svdf->time_weights, unit, state, n));
        }
    }
}

#endif
