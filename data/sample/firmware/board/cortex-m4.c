/* Start-up code, a SysTick timer, and a console over semihosting. */
#include "firmware.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
enum { CONTROL, RELOAD, CURRENT, LONGEST = 0xFFFFFF, RUN_ON_CORE_CLOCK = 5 };
enum { WRITE_TEXT = 0x04, EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUNTIME_ERROR = 0x20023 };

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
extern char heap_start[], heap_end[];
int main(void);

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_write(const char *text) { semihost(WRITE_TEXT, (uintptr_t)text); }

uint32_t board_ticks(void) { return LONGEST - SYSTICK[CURRENT]; }

static void fault(void) {
    for (;;) semihost(EXIT, RUNTIME_ERROR);
}

void reset(void) {
    for (uint32_t *from = data_load, *to = data_start; to < data_end;) *to++ = *from++;
    for (uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
    SYSTICK[RELOAD] = LONGEST;
    SYSTICK[CONTROL] = RUN_ON_CORE_CLOCK;
    semihost(EXIT, main() ? RUNTIME_ERROR : APPLICATION_EXIT);
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, reset, fault, fault};

/* What newlib asks of a board. */
void *_sbrk(int bytes) {
    static char *next = heap_start;
    if (bytes > heap_end - next) return (void *)-1;
    next += bytes;
    return next - bytes;
}

void __assert_func(const char *file, int line, const char *function, const char *condition) {
    (void)file, (void)line, (void)function, (void)condition;
    fault();
}
