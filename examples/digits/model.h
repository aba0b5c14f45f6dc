#include <stdint.h>

#define PIXELS 64
#define CLASSES 10

/* The digit in an 8×8 image whose pixels run from 0 to 16. */
int classify(const uint8_t *image);
