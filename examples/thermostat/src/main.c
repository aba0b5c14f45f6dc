#include "thermostat.h"

int main(void) {
    board_write("thermostat ready\n");
    for (uint32_t last = seconds;;) {
        console_poll();
        if (seconds == last) continue;
        last = seconds;
        int temperature = sensor_read();
        control_step(temperature);
        if (last % 120 == 0) history_add(temperature);
    }
}
