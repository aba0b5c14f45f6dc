#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <time.h>

#include "firmware.h"

void board_write(const char *text) { fputs(text, stdout); }

/* Microseconds of this thread's own time, so that a busy machine adds little. */
uint32_t board_ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint32_t)now.tv_sec * 1000000u + (uint32_t)now.tv_nsec / 1000u;
}
