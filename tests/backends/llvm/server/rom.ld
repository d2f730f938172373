/* The whole program is the PC's ROM, the last 2 MiB below 4 GiB. So it can have no variables. */
OUTPUT_FORMAT(binary)
SECTIONS {
    .text 0xFFE00000 : { *(.text* .ltext* .rodata* .lrodata* .data.rel.ro*) }
    .boot 0xFFFFFF00 : { *(.boot) }
    /DISCARD/ : { *(*) }
}
