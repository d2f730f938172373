/* A PC with no system. A request is the start of its disk, and the debugger takes the reply. */
#include "bare_pc.h"
#include "machine.h"

enum { DATA = 0x1F0, SECTORS = 0x1F2, DRIVE = 0x1F6, COMMAND = 0x1F7, CONTROL = 0x3F6 };
enum { STATUS = COMMAND, HAS_DATA = 0x08, RESET = 0x04, LINEAR = 0x40, READ = 0x24 };

static void write_port(uint16_t port, uint8_t value) {
    __asm__ volatile("outb %0, %1" : : "a"(value), "d"(port));
}

static uint8_t read_port(uint16_t port) {
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port));
    return value;
}

/* Abandons the last read, and asks for the whole disk: a count of 0 means 65,536 sectors. */
void begin_request(void) {
    write_port(CONTROL, RESET);
    write_port(CONTROL, 0);
    write_port(DRIVE, LINEAR);
    for (int port = SECTORS; port < DRIVE; port++) {
        write_port(port, 0); /* the count, then the address: each port takes two bytes */
        write_port(port, 0);
    }
    write_port(COMMAND, READ);
    while (!(read_port(STATUS) & HAS_DATA)) continue;
}

void receive(void *destination, int64_t size) {
    int64_t words = size / 4;
    __asm__ volatile("rep insl" : "+D"(destination), "+c"(words) : "d"(DATA) : "memory");
}

static void map(char *page, int64_t flags) {
    ((int64_t *)PAGE_TABLES)[((int64_t)page - MEMORY) / PAGE] = (int64_t)page | flags;
    __asm__ volatile("invlpg (%0)" : : "r"(page) : "memory");
}

char *allocate(int64_t size) {
    char *memory = (char *)MEMORY;
    for (int64_t at = 0; at < size; at += PAGE) map(memory + at, MAPPED);
    return memory;
}

void forbid(char *page) { map(page, 0); }

/* Bochs stops at this exchange, with the reply's address in rsi and its size in rcx. */
void reply_and_free(char *memory, int64_t size) {
    allocate(size); /* allows the forbidden pages again */
    __asm__ volatile("xchg %%bx, %%bx" : : "S"(memory), "c"(size) : "memory");
}
