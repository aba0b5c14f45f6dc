/* A sensor that repeats itself has failed. */
#include "firmware.h"

void monitor_stuck(const int16_t *window) {
    int run = 1, longest = 1;
    for (int i = 1; i < WINDOW; i++) {
        run = window[i] == window[i - 1] ? run + 1 : 1;
        if (run > longest) longest = run;
    }
    if (longest > WINDOW / 4)
        log_number("warning: ", longest, " equal samples in a row; the sensor may be stuck or its cable broken. Power-cycle it, and replace it if this recurs\n");
}
