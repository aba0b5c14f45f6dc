/* Samples at the end of the sensor's range. */
#include "firmware.h"

void monitor_clipping(const int16_t *window) {
    int high = 0, low = 0;
    for (int i = 0; i < WINDOW; i++) {
        high += window[i] > 32000;
        low += window[i] < -32000;
    }
    if (high) log_number("warning: ", high, " samples clipped at the top of the range; lower the gain\n");
    if (low) log_number("warning: ", low, " samples clipped at the bottom of the range; lower the gain\n");
}
