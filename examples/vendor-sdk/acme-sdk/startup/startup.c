#include "acme.h"

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

void Reset_Handler(void) {
    for (volatile uint32_t *from = data_load, *to = data_start; to < data_end;) *to++ = *from++;
    for (volatile uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
    main();
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, Reset_Handler};

/* There is no heap. */
void *_sbrk(int bytes) { return (void *)-1; }
