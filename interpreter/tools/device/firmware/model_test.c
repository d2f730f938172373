/* A self-test and a printer of layers, written by motelite. They need no heap and no printf. */
#include <math.h>
#include <string.h>

#include "model.h"

/* The golden inputs of each run in turn, and the outputs that they give. */
enum { RUNS = $runs };
$golden

enum kind { SIGNED, UNSIGNED, FLOAT };
struct tensor {
    int index; /* in the model's file */
    enum kind kind;
    uint32_t width; /* of a value, in bytes */
    uint32_t count;
};

static const struct tensor tensors[] = {
$tensors
    {-1, SIGNED, 0, 0},
};

static model_printer *say;
static enum model_detail wanted;
static int layers_printed;

static const struct tensor *find(int index) {
    const struct tensor *tensor = tensors;
    while (tensor->index != index && tensor->index >= 0) tensor++;
    return tensor;
}

static void say_digits(uint64_t value, unsigned base, int at_least) {
    char text[21], *digit = text + sizeof text - 1;
    *digit = 0;
    for (; value || at_least > 0; value /= base, at_least--) {
        *--digit = "0123456789abcdef"[value % base];
    }
    say(digit);
}

static void say_signed(int64_t value) {
    if (value < 0) say("-");
    say_digits(value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 10, 1);
}

/* Exactly, as an integer times a power of two. */
static void say_float(uint32_t bits) {
    int exponent = (int)(bits >> 23 & 0xff);
    uint32_t mantissa = bits & 0x7fffff;
    if (exponent == 0xff) {
        say(mantissa ? "nan" : bits >> 31 ? "-inf" : "inf");
        return;
    }
    if (exponent) mantissa |= 0x800000;
    exponent = mantissa ? (exponent ? exponent : 1) - 150 : 0;
    for (; mantissa && mantissa % 2 == 0; mantissa /= 2) exponent++;
    if (bits >> 31) say("-");
    say_digits(mantissa, 10, 1);
    say("*2^");
    say_signed(exponent);
}

/* Values are little-endian, as in the model's file. A negative one is extended to 64 bits. */
static uint64_t bits_at(const struct tensor *tensor, const void *values, uint32_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * tensor->width;
    uint64_t bits = tensor->kind == SIGNED && bytes[tensor->width - 1] >> 7 ? UINT64_MAX : 0;
    for (uint32_t n = tensor->width; n--;) bits = bits << 8 | bytes[n];
    return bits;
}

static void say_value(const struct tensor *tensor, uint64_t bits) {
    if (tensor->kind == FLOAT) say_float((uint32_t)bits);
    else if (tensor->kind == SIGNED) say_signed((int64_t)bits);
    else say_digits(bits, 10, 1);
}

/* The CRC-32 of zlib and Ethernet. */
static uint32_t checksum(const void *values, uint32_t size) {
    const uint8_t *bytes = (const uint8_t *)values;
    uint32_t crc = UINT32_MAX;
    while (size--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

static void say_tensor(int index, const void *values, enum model_detail detail) {
    const struct tensor *tensor = find(index);
    if (!tensor->count || detail == MODEL_NO_LAYERS) return;
    say("tensor ");
    say_signed(index);
    say(":");
    /* Floats may differ in their last bits, so a checksum would say nothing of them. */
    if (detail == MODEL_CHECKSUMS && tensor->kind != FLOAT) {
        say(" crc32 ");
        say_digits(checksum(values, tensor->count * tensor->width), 16, 8);
    } else {
        for (uint32_t at = 0; at < tensor->count; at++) {
            say(at % 16 ? " " : "\n");
            say_value(tensor, bits_at(tensor, values, at));
        }
    }
    say("\n");
}

static void say_layer(int index, const void *values) {
    say_tensor(index, values, wanted);
    layers_printed++;
}

int model_invoke_printing(void *arena, model_printer *print, enum model_detail detail) {
    if (detail == MODEL_NO_LAYERS) return model_invoke(arena);
    say = print;
    wanted = detail;
    layers_printed = 0;
$print_inputs
    int error = model_invoke_observed(arena, say_layer);
    if (!error && !layers_printed) say("model: this build does not show its layers\n");
    return error;
}

static int are_close(uint32_t bits, uint32_t other_bits, float tolerance) {
    float value, other;
    memcpy(&value, &bits, sizeof value);
    memcpy(&other, &other_bits, sizeof other);
    return fabsf(value - other) <= tolerance || (isnan(value) && isnan(other));
}

/* Returns 1 after naming the first wrong value, or 0 if there is none. */
static int check(int index, const void *values, const void *golden, float tolerance) {
    const struct tensor *tensor = find(index);
    for (uint32_t at = 0; at < tensor->count; at++) {
        uint64_t got = bits_at(tensor, values, at), right = bits_at(tensor, golden, at);
        if (got == right) continue;
        if (tensor->kind == FLOAT && are_close((uint32_t)got, (uint32_t)right, tolerance)) continue;
        say("model: self-test FAILED: value ");
        say_signed(at);
        say(" of an output is ");
        say_value(tensor, got);
        say(" and should be ");
        say_value(tensor, right);
        say("\n");
        return 1;
    }
    return 0;
}

static int fail(const char *why) {
    say("model: self-test FAILED: ");
    say(why);
    return 1;
}

int model_self_test(void *arena, model_printer *print, enum model_detail detail) {
    say = print;
    model_reset(arena);
    if ($has_no_ports) return fail("the model did not load\n");
    for (uint32_t run = 0; run < RUNS; run++) {
$set_inputs
        if (model_invoke_printing(arena, print, run == RUNS - 1 ? detail : MODEL_NO_LAYERS)) {
            return fail("an op gave an error\n");
        }
        if (!has_outputs[run]) continue; /* a CIRCULAR_BUFFER ended it early */
$check_outputs
    }
    say("model: self-test passed\n");
    return 0;
}
