/* A PI controller. The heater is on for a share of each minute. */
#include "thermostat.h"

int setpoint = 200;

void control_step(int temperature) {
    static float integral;
    float error = setpoint - temperature;

    integral += error * 0.001;
    if (integral < 0) integral = 0;
    if (integral > 60) integral = 60;
    board_heater(seconds % 60 < error * 1.7 + integral);
}
