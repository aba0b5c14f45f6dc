/* The window's swing in words that an operator knows. */
#include "firmware.h"

static const char zones[][52] = {
    "zone A: as good as a newly commissioned machine\n",
    "zone B: fit for unrestricted long-term running\n",
    "zone C: plan maintenance at the next stop\n",
    "zone D: stop the machine, damage is likely\n",
};

void monitor_severity(const int16_t *window) {
    int low = window[0], high = window[0];
    for (int i = 1; i < WINDOW; i++) {
        if (window[i] < low) low = window[i];
        if (window[i] > high) high = window[i];
    }
    board_write(zones[(high - low) >> 14]);
}
