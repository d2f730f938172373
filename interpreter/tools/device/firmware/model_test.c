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
    if (bits >> 31) say("-");
    say_digits(exponent ? mantissa | 0x800000 : mantissa, 10, 1);
    say(".0*2^");
    say_signed((exponent ? exponent : 1) - 150);
}

/* Values are little-endian, as in the model's file. */
static void say_value(const struct tensor *tensor, const void *values, uint32_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * tensor->width;
    int is_negative = tensor->kind == SIGNED && bytes[tensor->width - 1] >> 7;
    uint64_t bits = is_negative ? UINT64_MAX : 0;
    for (uint32_t n = tensor->width; n--;) bits = bits << 8 | bytes[n];
    if (tensor->kind == FLOAT) {
        say_float((uint32_t)bits);
        return;
    }
    if (is_negative) say("-");
    say_digits(is_negative ? 0 - bits : bits, 10, 1);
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
            say_value(tensor, values, at);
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

static int is_right(const struct tensor *tensor, const uint8_t *got, const uint8_t *golden,
                    float tolerance) {
    float ours, theirs;
    if (!memcmp(got, golden, tensor->width)) return 1;
    if (tensor->kind != FLOAT) return 0;
    memcpy(&ours, got, sizeof ours);
    memcpy(&theirs, golden, sizeof theirs);
    return fabsf(ours - theirs) <= tolerance || (isnan(ours) && isnan(theirs));
}

/* Returns 1 after naming the first wrong value, or 0 if there is none. */
static int check(int index, const void *got, const void *golden, float tolerance) {
    const struct tensor *tensor = find(index);
    for (uint32_t at = 0; at < tensor->count; at++) {
        uint32_t offset = at * tensor->width;
        if (is_right(tensor, (const uint8_t *)got + offset, (const uint8_t *)golden + offset,
                     tolerance)) {
            continue;
        }
        say("model: self-test FAILED: value ");
        say_signed(at);
        say(" of an output is ");
        say_value(tensor, got, at);
        say(" and should be ");
        say_value(tensor, golden, at);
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
$check_outputs
    }
    say("model: self-test passed\n");
    return 0;
}
