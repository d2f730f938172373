/* Runs a compiled int8 classifier on its golden input, and prints the answer and its cost. */
#include "board.h"
#include "model.h"

static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));

int board_main(void) {
    if (model_self_test(arena, board_print, MODEL_NO_LAYERS)) return 1;
    const int8_t *scores = model_output0(arena);
    uint32_t best = 0;
    for (uint32_t n = 1; n < MODEL_OUTPUT0_BYTES; n++) best = scores[n] > scores[best] ? n : best;
    board_print("the answer is class ");
    board_print_number(best);

    /* What an int8 model costs hardly depends on its input, which the last run has overwritten. */
    const uint32_t start = board_instructions();
    const int status = model_invoke(arena);
    const uint32_t cost = board_instructions() - start;
    board_print("\none run takes ");
    board_print_number(cost);
    board_print(" instructions, in an arena of ");
    board_print_number(MODEL_ARENA_BYTES);
    board_print(" bytes\n");
    return status;
}
