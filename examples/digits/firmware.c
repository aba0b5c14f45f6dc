/* The least firmware around the model: it classifies whatever a camera puts in `frame`. */
#include "model.h"

extern char stack_top[];
uint8_t frame[PIXELS];
volatile int digit;

void reset(void) {
  for (;;) digit = classify(frame);
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {stack_top, reset};
