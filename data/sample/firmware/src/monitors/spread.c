/* How far the recent samples stray from their mean. */
#include "firmware.h"

#define SPREAD_SAMPLES 288

void monitor_spread(const int16_t *window) {
    int16_t recent[SPREAD_SAMPLES];
    int32_t sum = 0, distance = 0;
    (void)window;
    for (unsigned age = 0; age < SPREAD_SAMPLES; age++) sum += recent[age] = sensor_sample_at(age);
    for (unsigned age = 0; age < SPREAD_SAMPLES; age++) {
        int32_t offset = recent[age] - sum / SPREAD_SAMPLES;
        distance += offset < 0 ? -offset : offset;
    }
    log_number("spread ", distance / SPREAD_SAMPLES, " counts\n");
}
