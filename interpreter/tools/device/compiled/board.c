/* Counts what a compiled model costs on an Arm or RISC-V core in qemu. It prints, in hex, the ticks
   of 2^24 instructions and of all runs, the deepest stack, and the ticks of each tensor. */
#include <string.h>

#include "inputs.h"

enum { STACK_WORDS = 1 << 14, PAINT = 0x5ca1ab1e, WRITE_TEXT = 4, EXIT = 0x20 };
uint32_t stack[STACK_WORDS] __attribute__((aligned(16)));
static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
static uint64_t spent[TENSORS];
static uint32_t last, last_coarse;

#ifdef __riscv
#define COUNT_DOWN "1: addi %0, %0, -1\nbnez %0, 1b"
#define COARSE (*(volatile uint32_t *)0x0200bff8) /* CLINT mtime */
#define COARSE_TICKS 100
#define FIRST "a0"
#define SECOND "a1"
#define TRAP ".balign 16\n.option push\n.option norvc\nslli x0,x0,31\nebreak\nsrai x0,x0,7\n.option pop"
static inline uint32_t ticks(void) {
    uint32_t instret;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -1022" : "=r"(instret));
    return instret;
}
__asm__(".section .vectors,\"ax\"\n.global _start\n_start: la sp, stack + 65536\nj start\n.text");
#else
#define COUNT_DOWN ".syntax unified\n1: subs %0, #1\nbne 1b"
#define COARSE (*(volatile uint32_t *)0x49302014) /* FPGAIO CLK100HZ */
#define COARSE_TICKS 200000
#define FIRST "r0"
#define SECOND "r1"
#define TRAP "bkpt 0xab"
static inline uint32_t ticks(void) { return *(volatile uint32_t *)0x49302018; /* FPGAIO COUNTER */ }
void start(void);
__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack + STACK_WORDS, start};
#endif

static void semihost(uint32_t request, const void *argument) {
    register uint32_t first __asm__(FIRST) = request;
    register const void *second __asm__(SECOND) = argument;
    __asm__ volatile(TRAP : "+r"(first) : "r"(second) : "memory");
}

static void print(uint64_t number) {
    char text[] = "0000000000000000\n";
    for (int digit = 16; digit--; number >>= 4) text[digit] = "0123456789abcdef"[number & 15];
    semihost(WRITE_TEXT, text);
}

/* The ticks since the last call. They wrap at 2^32, so a slower clock gives the high bits. */
static uint64_t lap(void) {
    const uint32_t fine = ticks() - last;
    const uint64_t rough = (uint64_t)(COARSE - last_coarse) * COARSE_TICKS;
    const uint64_t passed = rough + (int32_t)(fine - (uint32_t)rough);
    last_coarse = COARSE;
    last = ticks();
    return passed;
}

static void on_layer(int tensor, const void *values) { spent[tensor] += lap(); }

static void on_row(int tensor, const void *row, uint32_t bytes) { on_layer(tensor, row); }

void start(void) {
#ifdef __arm__
    *(volatile uint32_t *)0xE000ED88 = 0xF00000; /* This turns on the FPU and Helium. */
#endif
    lap();
    register uint32_t left __asm__(SECOND) = 1 << 23;
    __asm__ volatile(COUNT_DOWN : "+r"(left) : : "memory");
    print(lap());
    uint64_t total = 0;
    uint32_t unused = 0, status[] = {0x20026, 0};
    for (int n = 0; n < STACK_WORDS - 32; n++) ((volatile uint32_t *)stack)[n] = PAINT;
    for (int run = 0; run < 2 * RUNS; run++) {
        if (run % RUNS == 0) model_reset(arena);
        set_inputs(arena);
        lap();
        status[1] |= run < RUNS ? model_invoke(arena) : model_invoke_by_rows(arena, on_layer, on_row);
        if (run < RUNS) total += lap();
    }
    while (stack[unused] == PAINT) unused++;
    print(total);
    print(4 * (STACK_WORDS - unused));
    for (int tensor = 0; tensor < TENSORS; tensor++) print(spent[tensor]);
    semihost(EXIT, status);
}
