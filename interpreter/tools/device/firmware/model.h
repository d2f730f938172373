/* Written by motelite. */
#ifndef MODEL_H_INCLUDED
#define MODEL_H_INCLUDED

#include <stdint.h>

$constants

#ifdef __cplusplus
extern "C" {
#endif

/* The arena is yours: MODEL_ARENA_BYTES, aligned to 16.
   Call this before anything else, and again to clear the model's state. */
void model_reset(void *arena);

/* Where the values are, in row-major order. real value = scale * (stored - zero point). */
$ports

/* Returns 0, or the number of an error. It may overwrite the inputs. */
int model_invoke(void *arena);

/* The same, but it shows you each op's output, by its index in the model's file. */
typedef void model_observer(int tensor, const void *values);
int model_invoke_observed(void *arena, model_observer *observe);

/* The rest is in model_test.c, which a product can leave out. */

/* Yours. It sends text, which has its own line ends, to a serial port or a log. */
typedef void model_printer(const char *text);

/* What to print of each op's output, for `motelite compare MODEL --against LOG`. */
enum model_detail { MODEL_NO_LAYERS, MODEL_CHECKSUMS, MODEL_VALUES };

/* Resets the model and runs it on a known input. Returns 0 if the outputs are right. */
int model_self_test(void *arena, model_printer *print, enum model_detail detail);

/* As model_invoke, but it prints the inputs that you have set, and the layers. */
int model_invoke_printing(void *arena, model_printer *print, enum model_detail detail);

#ifdef __cplusplus
}
#endif
$more
#endif
