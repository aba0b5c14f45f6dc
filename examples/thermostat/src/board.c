/* Start-up code, interrupts and peripherals. */
#include "thermostat.h"

#define UART_READY (*(volatile uint32_t *)0x40011000)
#define UART_DATA (*(volatile uint32_t *)0x40011004)
#define ADC_DATA (*(volatile uint32_t *)0x4001204C)
#define HEATER_PIN (*(volatile uint32_t *)0x40020014)

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
extern char heap_start[], heap_end[];
int main(void);

volatile uint32_t seconds;

void board_write(const char *text) {
    for (; *text; text++) {
        while (!UART_READY) {}
        UART_DATA = *text;
    }
}

unsigned board_adc(void) { return ADC_DATA & 0xFFF; }

void board_heater(bool on) { HEATER_PIN = on; }

void Reset_Handler(void) {
    for (volatile uint32_t *from = data_load, *to = data_start; to < data_end;) *to++ = *from++;
    for (volatile uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
    main();
}

void Fault_Handler(void) {
    for (;;) board_heater(false);
}

void SysTick_Handler(void) { seconds++; }

void UART_Handler(void) { console_receive(UART_DATA); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    stack_top, Reset_Handler, Fault_Handler, Fault_Handler, [15] = SysTick_Handler, UART_Handler,
};

/* What newlib asks of a board. */
void *_sbrk(int bytes) {
    static char *next = heap_start;
    if (bytes > heap_end - next) return (void *)-1;
    next += bytes;
    return next - bytes;
}

void __assert_func(const char *file, int line, const char *function, const char *condition) {
    for (;;) board_heater(false);
}
