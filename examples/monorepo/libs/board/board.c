#include "board.h"

extern uint32_t bss_start[], bss_end[], stack_top[];
int main(void);

void Reset_Handler(void) {
    for (volatile uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
    main();
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, Reset_Handler};
