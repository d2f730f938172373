/* What a batch of models needs to run: an arena full of junk, and a way to show bytes. */
#include <stdint.h>
#include <string.h>

#ifdef __arm__
#include "board.h"

static uint64_t memory[48 * 1024] __attribute__((aligned(16)));
#define malloc(size) memory
#define release(arena) (void)(arena)
#else
#include <stdio.h>
#include <stdlib.h>

#define board_print(text) fputs(text, stdout)
#define release free
int board_main(void);
int main(void) { return board_main(); }
#endif

void *junk(size_t size) { return memset(malloc(size), 0xa7, size); }

__attribute__((noinline)) void show(const void *values, size_t size) {
    for (const uint8_t *byte = (const uint8_t *)values; size--; byte++) {
        const char text[] = {"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15], 0};
        board_print(text);
    }
    board_print("\n");
}

__attribute__((noinline)) void show_status(int status) {
    const uint8_t byte = (uint8_t)status;
    show(&byte, 1);
}
