#include "firmware.h"

#define MONITORS(X) \
    /* monitors */

#define RUN(name)                      \
    void monitor_##name(const int16_t *); \
    monitor_##name(window);

void run_monitors(const int16_t *window) {
    (void)window;
    MONITORS(RUN)
}
