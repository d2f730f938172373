#ifndef MODEL_H_INCLUDED
#define MODEL_H_INCLUDED

#include <math.h>
#include <stdint.h>

$constants

/* Define MODEL_SECTION as a string, such as ".ext_flash", to put the weights in that section. */
#if defined(MODEL_SECTION)
#define MODEL_PLACEMENT __attribute__((aligned(16), section(MODEL_SECTION)))
#elif defined(__GNUC__)
#define MODEL_PLACEMENT __attribute__((aligned(16)))
#else
#define MODEL_PLACEMENT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* You provide the arena: MODEL_ARENA_BYTES bytes, aligned to 16. Call this before anything else,
   and again to clear the model's state. */
void model_reset(void *arena);

/* These return each tensor's data, in row-major order. Quantize with the functions above: a plain
   cast truncates and overflows, and so gives the model other inputs. */
$ports

/* Runs the model, and returns 0 or an error code. It may overwrite the inputs. */
int model_invoke(void *arena);

/* Does the same, and passes each op's outputs to `observe`, with their tensor indices. */
typedef void model_observer(int tensor, const void *values);
int model_invoke_observed(void *arena, model_observer *observe);

/* The rest is in model_test.c, which a release build can leave out. */

/* You provide this. It sends text, which has its own newlines, to a serial port or a log. */
typedef void model_printer(const char *text);

/* What to print of each op's output, for `motelite compare MODEL --against LOG`. */
enum model_detail { MODEL_NO_LAYERS, MODEL_CHECKSUMS, MODEL_VALUES };

/* Resets the model, and checks every layer on several inputs. Returns 0 if all are right. */
int model_self_test(void *arena, model_printer *print, enum model_detail detail);

/* Does the same as model_invoke, and prints the inputs that you have set and every layer. */
int model_invoke_printing(void *arena, model_printer *print, enum model_detail detail);
$more
#ifdef __cplusplus
}
#endif
$cxx
#endif
