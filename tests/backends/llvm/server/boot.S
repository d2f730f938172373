/* From reset to main(), in long mode with AVX-512 on. No fault is handled, so any ends Bochs. */
#include "bare_pc.h"

#define LARGE 0x80 /* the entry is a page itself, not a table */
#define RESET_SEGMENT 0xFFFF0000

    .section .rodata
    .balign PAGE
whole_space:
    .quad gigabytes + MAPPED
    .balign PAGE
gigabytes:
    .quad first_gigabyte + MAPPED, 0, 0, 0xC0000000 + LARGE + MAPPED /* the last has this ROM */
    .balign PAGE
first_gigabyte:
    .quad LARGE + MAPPED
    .set table, PAGE_TABLES
    .rept MEMORY_TABLES
    .quad table + MAPPED
    .set table, table + PAGE
    .endr
    .balign PAGE

    .section .boot, "ax"
    .code16
real_mode:
    mov $0x40620, %eax /* XSAVE, SSE and its exceptions, 64-bit page entries */
    mov %eax, %cr4
    mov $whole_space, %eax
    mov %eax, %cr3
    mov $0xC0000080, %ecx /* EFER */
    rdmsr
    or $0x100, %eax /* long mode */
    wrmsr
    lgdtl %cs:segment_table - RESET_SEGMENT
    mov $0x80000023, %eax /* paging, protection, a floating-point unit */
    mov %eax, %cr0
    ljmpl $8, $long_mode

    .code64
long_mode:
    mov $STACK_TOP, %esp
    xor %ecx, %ecx
    xor %edx, %edx
    mov $0xE7, %eax /* the registers of x87, SSE, AVX and AVX-512 */
    xsetbv
    call main

segments:
    .quad 0, 0x00209B0000000000 /* none, and 64-bit code */
segment_table:
    .word segment_table - segments - 1
    .long segments

    .org 0xF0 /* the CPU starts 16 bytes below 4 GiB */
    .code16
    jmp real_mode
    .org 0x100

    .section .note.GNU-stack
