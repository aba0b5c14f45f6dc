#include "drivers/sensors.h"
#include "util/window.h"

extern "C" {
#include "acme.h"
}

static Window<int16_t, 15> temperature;
static Window<uint32_t, 31> pressure;
static Window<uint8_t, 7> wind;
#ifdef WITH_RAIN
static Window<uint16_t, 9> rain;
#endif

int main() {
    acme_radio_init();
    for (;;) {
        temperature.add(read_sensor(TEMPERATURE));
        pressure.add(read_sensor(PRESSURE));
        wind.add(read_sensor(WIND));
        int report[] = {temperature.median(), static_cast<int>(pressure.median()), wind.median()};
        if (report[2] > 100) acme_log("storm warning\n");
#ifdef WITH_RAIN
        rain.add(read_sensor(RAIN));
        if (rain.median()) acme_log("it is raining\n");
#endif
        acme_radio_advertise(report, sizeof report);
    }
}
