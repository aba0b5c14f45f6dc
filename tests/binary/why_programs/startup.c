/* Bare-metal start-up: a vector table, and loops over the bounds that the linker script sets. */
extern int main(void);
extern unsigned _sidata[], _sdata[], _edata[], _sbss[], _ebss[], _estack[];
extern void (*__init_array_start[])(void), (*__init_array_end[])(void);

volatile unsigned ticks;
__attribute__((noipa)) void count_tick(void) { ticks++; }
void on_timer(void) { count_tick(); ticks++; }

void reset(void) {
#ifdef __riscv
  __asm__ volatile(".option push\n.option norelax\nla gp, __global_pointer$\n.option pop");
#endif
  for (volatile unsigned *from = _sidata, *to = _sdata; to < _edata;) *to++ = *from++;
  for (volatile unsigned *to = _sbss; to < _ebss;) *to++ = 0;
  for (void (**each)(void) = __init_array_start; each < __init_array_end; each++) (*each)();
  for (;;) main();
}

__attribute__((section(".vectors"), used)) void *const handlers[16] = {_estack, reset, on_timer};
