#include "drivers/sensors.h"

extern "C" {
#include "acme.h"
}

int read_sensor(Channel channel) {
    int value = reinterpret_cast<volatile int *>(0x40007000)[channel];
    if (value < 0) acme_log("sensor %d: no answer\n", channel);
    return value;
}
