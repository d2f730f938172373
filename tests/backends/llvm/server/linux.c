/* A Linux process. Requests come on standard input, and replies go to standard output. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

void begin_request(void) {
    if (ungetc(getchar(), stdin) == EOF) exit(0);
}

void receive(void *destination, int64_t size) {
    if (fread(destination, size, 1, stdin) != 1) exit(1);
}

char *allocate(int64_t size) {
    char *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    return memory;
}

void forbid(char *page) {
    if (mprotect(page, getpagesize(), PROT_NONE)) exit(1);
}

void reply_and_free(char *memory, int64_t size) {
    if (mprotect(memory, size, PROT_READ) || fwrite(memory, size, 1, stdout) != 1) exit(1);
    fflush(stdout);
    munmap(memory, size);
}
