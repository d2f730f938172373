/* Serves emulated.py: reads a memory and launches, runs them, and writes the memory back. */
#include "machine.h"

#include "functions.h"

static int64_t number(void) {
    int64_t value;
    receive(&value, sizeof value);
    return value;
}

/* A table of arguments that is itself in the memory holds offsets or numbers until now. */
static void relocate(char *memory) {
    for (int64_t count = number(); count; count--) *(int64_t *)(memory + number()) += (int64_t)memory;
    for (int64_t count = number(); count; count--) {
        int64_t *entry = (int64_t *)(memory + number());
        *entry = (int64_t)functions[*entry];
    }
}

static void launch(char *memory) {
    int64_t function = number(), start = number(), stop = number(), count = number();
    char *arguments[count];
    for (int64_t at = 0; at < count; at++) arguments[at] = memory + number();
    functions[function](arguments, start, stop);
}

int main(void) {
    for (;;) {
        begin_request();
        int64_t size = number();
        char *memory = allocate(size);
        receive(memory, size);
        relocate(memory);
        for (int64_t count = number(); count; count--) forbid(memory + number());
        for (int64_t count = number(); count; count--) launch(memory);
        reply_and_free(memory, size);
    }
}
