/* A bare Cortex-M under qemu-system-arm, run with -semihosting -icount shift=0. */
#include <stdint.h>

int board_main(void); /* yours; what it returns is qemu's exit status */

void board_print(const char *text);
void board_print_number(uint32_t number);

/* Since reset, to within a tick of the timer, which is up to 40. It wraps after 500 million. */
uint32_t board_instructions(void);
