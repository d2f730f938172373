/* A self-test and a layer printer. They need no heap and no printf. */
#include <string.h>

#include "model.h"

/* The first runs make up their inputs. The others take the golden inputs. */
enum { RANDOM_RUNS = $random_runs, RUNS = $runs, TENSORS = $count };
$golden

enum kind { SIGNED, UNSIGNED, FLOAT };
static const struct tensor {
    int index; /* This is its index in the model's file. */
    enum kind kind;
    uint32_t width; /* This is the size of an element in bytes. */
    uint32_t count;
    const char *op; /* This op writes it. If it is null, the tensor has no one right checksum. */
} tensors[TENSORS + 1] = {
$tensors
    {-1, SIGNED, 0, 0, NULL},
};

/* A checksum is a CRC-32. Floats may differ in their last bits, so theirs is a weighted sum. */
enum { UNSEEN, BY_ROWS, WHOLE };
static struct layer {
    uint32_t seen, done, checksum;
} layers[TENSORS + 1];
static model_printer *print_text;
static enum model_detail verbosity;

static const struct tensor *find_tensor(int index) {
    const struct tensor *tensor = tensors;
    while (tensor->index != index && tensor->index >= 0) tensor++;
    return tensor;
}

static void print_digits(uint64_t value, unsigned base, int min_digits) {
    char text[21], *digit = text + sizeof text - 1;
    *digit = 0;
    for (; value || min_digits > 0; value /= base, min_digits--) {
        *--digit = "0123456789abcdef"[value % base];
    }
    print_text(digit);
}

static void print_signed(int64_t value) {
    if (value < 0) print_text("-");
    print_digits(value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 10, 1);
}

/* Prints a float exactly, as an integer times a power of two. */
static void print_float(uint32_t bits) {
    int exponent = (int)(bits >> 23 & 0xff);
    uint32_t mantissa = bits & 0x7fffff;
    if (exponent == 0xff) {
        print_text(mantissa ? "nan" : bits >> 31 ? "-inf" : "inf");
        return;
    }
    if (exponent) mantissa |= 0x800000;
    exponent = mantissa ? (exponent ? exponent : 1) - 150 : 0;
    for (; mantissa && mantissa % 2 == 0; mantissa /= 2) exponent++;
    if (bits >> 31) print_text("-");
    print_digits(mantissa, 10, 1);
    print_text("*2^");
    print_signed(exponent);
}

/* Values are little-endian, as in the model's file. A negative one is extended to 64 bits. */
static uint64_t bits_at(const struct tensor *tensor, const void *values, uint32_t i) {
    const uint8_t *bytes = (const uint8_t *)values + i * tensor->width;
    uint64_t bits = tensor->kind == SIGNED && bytes[tensor->width - 1] >> 7 ? UINT64_MAX : 0;
    for (uint32_t n = tensor->width; n--;) bits = bits << 8 | bytes[n];
    return bits;
}

static void print_element(const struct tensor *tensor, uint64_t bits) {
    if (tensor->kind == FLOAT) print_float((uint32_t)bits);
    else if (tensor->kind == SIGNED) print_signed((int64_t)bits);
    else print_digits(bits, 10, 1);
}

static float as_float(uint64_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Takes the next `size` bytes of a tensor into its checksum. The CRC is that of zlib. */
static void take_row(int index, const void *values, uint32_t size) {
    const struct tensor *tensor = find_tensor(index);
    struct layer *layer = layers + (tensor - tensors);
    layer->seen = BY_ROWS;
    if (tensor->kind == FLOAT) {
        double sum = (double)as_float(layer->checksum);
        for (uint32_t i = 0; i < size / 4; i++) {
            sum += fabs((double)as_float(bits_at(tensor, values, i))) * (1 + layer->done++ % 7);
        }
        const float rounded = (float)sum;
        memcpy(&layer->checksum, &rounded, sizeof rounded);
        return;
    }
    uint32_t crc = ~layer->checksum;
    for (uint32_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)values)[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    layer->checksum = ~crc;
}

static void take_tensor(int index, const void *values) {
    const struct tensor *tensor = find_tensor(index);
    struct layer *layer = layers + (tensor - tensors);
    layer->done = layer->checksum = 0;
    take_row(index, values, tensor->count * tensor->width);
    layer->seen = WHOLE;
}

static void print_tensor(int index, const void *values, enum model_detail detail) {
    const struct tensor *tensor = find_tensor(index);
    if (!tensor->count || detail == MODEL_NO_LAYERS) return;
    print_text("tensor ");
    print_signed(index);
    print_text(":");
    if (detail == MODEL_CHECKSUMS && tensor->kind != FLOAT) {
        print_text(" crc32 ");
        print_digits(layers[tensor - tensors].checksum, 16, 8);
    } else {
        for (uint32_t i = 0; i < tensor->count; i++) {
            print_text(i % 16 ? " " : "\n");
            print_element(tensor, bits_at(tensor, values, i));
        }
    }
    print_text("\n");
}

static void on_layer(int index, const void *values) {
    take_tensor(index, values);
    print_tensor(index, values, verbosity);
}

int model_invoke_printing(void *arena, model_printer *print, enum model_detail detail) {
    print_text = print;
    verbosity = detail;
    memset(layers, 0, sizeof layers);
$print_inputs
    const int error = $invoke;
    uint32_t any_seen = 0;
    for (int n = 0; n < TENSORS && detail; n++) {
        any_seen |= layers[n].seen;
        if (layers[n].seen != BY_ROWS || tensors[n].kind == FLOAT) continue;
        print_tensor(tensors[n].index, NULL, MODEL_CHECKSUMS); /* It was never whole. */
    }
    if (!error && !any_seen && detail) print_text("model: this build does not show its layers\n");
    return error;
}

static inline void fill_randomly(int index, void *values, uint32_t seed, int bits) {
    const struct tensor *tensor = find_tensor(index);
    for (uint32_t i = 0; i < tensor->count; i++) {
        uint32_t hash = (i + (seed << 20) + 1) * 0x9e3779b1u;
        hash = (hash ^ hash >> 15) * 0x85ebca6bu >> (32 - bits);
        const float real = (float)hash / 128 - 1;
        const uint64_t integer = hash;
        const void *value = tensor->kind == FLOAT ? (const void *)&real : (const void *)&integer;
        memcpy((uint8_t *)values + i * tensor->width, value, tensor->width);
    }
}

static int are_close(uint64_t actual, uint64_t expected, float tolerance) {
    const float value = as_float(actual), other = as_float(expected);
    return fabsf(value - other) <= tolerance || (isnan(value) && isnan(other));
}

/* Returns the first op of this run whose output is wrong, or null. */
static const char *first_wrong_op(const uint32_t *expected) {
    for (int n = 0; n < TENSORS; n++) {
        const uint32_t found = layers[n].checksum;
        if (!tensors[n].op || layers[n].seen == UNSEEN || found == expected[n]) continue;
        if (tensors[n].kind != FLOAT) return tensors[n].op;
        if (!are_close(found, expected[n], as_float(expected[n]) / 1000)) return tensors[n].op;
    }
    return NULL;
}

/* Returns 0 if all values match, or else prints the first mismatch and returns 1. */
static int check_output(int index, const void *values, const void *golden, float tolerance) {
    const struct tensor *tensor = find_tensor(index);
    for (uint32_t i = 0; i < tensor->count; i++) {
        uint64_t actual = bits_at(tensor, values, i), expected = bits_at(tensor, golden, i);
        if (actual == expected) continue;
        if (tensor->kind == FLOAT && are_close(actual, expected, tolerance)) continue;
        print_text("model: self-test FAILED: value ");
        print_signed(i);
        print_text(" of an output is ");
        print_element(tensor, actual);
        print_text(" and should be ");
        print_element(tensor, expected);
        print_text("\n");
        return 1;
    }
    return 0;
}

static int fail(const char *subject, const char *cause) {
    print_text("model: self-test FAILED: ");
    print_text(subject);
    print_text(cause);
    return 1;
}

int model_self_test(void *arena, model_printer *print, enum model_detail detail) {
    print_text = print;
    const char *wrong = NULL; /* A failed test goes on, so that it still prints its layers. */
    for (uint32_t run = 0; run < RUNS; run++) {
        if (resets[run]) model_reset(arena);
        if ($has_null_tensor) return fail("the model", " did not load\n");
        const int is_golden = run + 1 > RANDOM_RUNS;
$set_inputs
        if (model_invoke_printing(arena, print, run == RUNS - 1 ? detail : MODEL_NO_LAYERS)) {
            return fail("an op", " gave an error, or the arena is misaligned\n");
        }
        if (has_outputs[run]) { /* A CIRCULAR_BUFFER may end a run early. */
$take_outputs
        }
        if (!wrong) wrong = first_wrong_op(checksums + run * TENSORS);
        if (wrong || !is_golden || !has_outputs[run]) continue;
$check_outputs
    }
    if (wrong) return fail(wrong, " is the first whose output differs\n");
    print_text("model: self-test passed\n");
    return 0;
}
