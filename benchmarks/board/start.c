/* Start-up code for qemu's mps2-an386 (Cortex-M4) and mps3-an547 (Cortex-M55). */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0xE000E010)
#define TIMER_RELOAD REGISTER(0xE000E014)
#define TIMER_VALUE REGISTER(0xE000E018)

/* An instruction takes a nanosecond of qemu's time, and the timer counts the board's clock. */
#if __ARM_ARCH < 8
enum { CLOCK_MHZ = 25 };
#else
enum { CLOCK_MHZ = 32 };
#endif
enum { LONGEST_COUNT = 0xFFFFFF, WRITE_TEXT = 0x04, EXIT = 0x20, APPLICATION_EXIT = 0x20026 };

static void ask_host(uint32_t request, const void *argument) {
    __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab"
                     :
                     : "r"(request), "r"(argument)
                     : "r0", "r1", "memory");
}

void board_print(const char *text) { ask_host(WRITE_TEXT, text); }

void board_print_number(uint32_t number) {
    const char digit[] = {(char)('0' + number % 10), 0};
    if (number >= 10) board_print_number(number / 10);
    board_print(digit);
}

uint32_t board_instructions(void) {
    return (uint32_t)((uint64_t)(LONGEST_COUNT - TIMER_VALUE) * 1000 / CLOCK_MHZ);
}

static void stop(int status) {
    const uint32_t reason[] = {APPLICATION_EXIT, (uint32_t)status};
    ask_host(EXIT, reason);
}

static void on_fault(void) {
    board_print("the core faulted\n");
    stop(70);
}

/* qemu has loaded the data and cleared the rest of RAM, which a real board must do here. */
void on_reset(void) {
    COPROCESSOR_ACCESS = 0xF00000; /* floats and vectors */
    __asm__ volatile("dsb\n isb");
    TIMER_RELOAD = LONGEST_COUNT;
    TIMER_CONTROL = 5; /* on, at the core's clock */
    while (!TIMER_VALUE) continue;
    stop(board_main());
}

extern char end_of_ram[];

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void); /* reset, NMI, and the hard fault that any other becomes */
} vectors = {end_of_ram, {on_reset, on_fault, on_fault}};
