/* The offset of this window against the one before it. */
#include "firmware.h"

void monitor_drift(const int16_t *window) {
    int32_t now = 0, before = 0;
    for (unsigned i = 0; i < WINDOW; i++) {
        now += window[i];
        before += sensor_history(WINDOW + i);
    }
    if (now - before > 500 * WINDOW || before - now > 500 * WINDOW)
        log_number("warning: the offset drifted by ", (now - before) / WINDOW, " counts; check that the sensor is mounted firmly\n");
}
