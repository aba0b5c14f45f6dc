/* Shaft speed from the zero crossings. */
#include "firmware.h"

static const uint16_t rpm_by_crossings[64] = {
    0, 375, 750, 1125, 1500, 1875, 2250, 2625, 3000, 3375, 3750, 4125, 4500, 4875, 5250, 5625, 6000, 6375,
    6750, 7125, 7500, 7875, 8250, 8625, 9000, 9375, 9750, 10125, 10500, 10875, 11250, 11625, 12000, 12375,
    12750, 13125, 13500, 13875, 14250, 14625, 15000, 15375, 15750, 16125, 16500, 16875, 17250, 17625, 18000,
    18375, 18750, 19125, 19500, 19875, 20250, 20625, 21000, 21375, 21750, 22125, 22500, 22875, 23250, 23625,
};

void monitor_speed(const int16_t *window) {
    int crossings = 0;
    for (int i = 1; i < WINDOW; i++) crossings += (window[i] < 0) != (window[i - 1] < 0);
    log_number("estimated shaft speed ", rpm_by_crossings[crossings], " rpm\n");
}
