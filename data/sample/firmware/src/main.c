#include "firmware.h"

static const char *const class_names[] = {"idle\n", "running\n", "faulty\n"};

int main(void) {
    static int16_t window[WINDOW];

    for (int i = 0; i < WINDOWS_PER_RUN; i++) {
        sensor_read(window);
        board_write(class_names[classify(window)]);
        log_reading(window[0]);
        run_monitors(window);
    }
    log_number("[RecordingMicroAllocator] Arena allocation total ", (int32_t)classifier_arena_used(), " bytes\n");
    return 0;
}
