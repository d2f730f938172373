/* The RAM, for boot.S and bare_pc.c. The first 2 MiB are always mapped. */
#define STACK_TOP 0x80000
#define PAGE_TABLES 0x100000 /* of the request's memory, one after another */
#define MEMORY 0x200000
#define MEMORY_TABLES 15 /* each maps 2 MiB */

#define PAGE 4096
#define MAPPED 0x63 /* present, writable, and already marked as accessed and dirty */
