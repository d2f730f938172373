/* What serve.c needs from the machine under it: linux.c or bare_pc.c. */
#include <stdint.h>

void begin_request(void);
void receive(void *destination, int64_t size);
char *allocate(int64_t size);
void forbid(char *page);
void reply_and_free(char *memory, int64_t size);
