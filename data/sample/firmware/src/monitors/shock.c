/* Single jolts, such as a dropped tool. */
#include "firmware.h"

void monitor_shock(const int16_t *window) {
    for (int i = 1; i < WINDOW; i++) {
        int jump = window[i] - window[i - 1];
        if (jump > 12000 || jump < -12000) {
            log_number("warning: a shock of ", jump, " counts in one sample; ");
            log_number("the ", WINDOW - i, " samples after it may ring and should not be trusted\n");
            return;
        }
    }
}
