/* Mains hum, by correlation with a 50 Hz wave. */
#include "firmware.h"

static const int16_t mains_wave[68] = {
    0, 1567, 2896, 3784, 4096, 3784, 2896, 1567, 0, -1567, -2896, -3784, -4096, -3784, -2896, -1567, 0,
    1567, 2896, 3784, 4096, 3784, 2896, 1567, 0, -1567, -2896, -3784, -4096, -3784, -2896, -1567, 0, 1567,
    2896, 3784, 4096, 3784, 2896, 1567, 0, -1567, -2896, -3784, -4096, -3784, -2896, -1567, 0, 1567, 2896,
    3784, 4096, 3784, 2896, 1567, 0, -1567, -2896, -3784, -4096, -3784, -2896, -1567, 0, 1567, 2896, 3784,
};

void monitor_hum(const int16_t *window) {
    int32_t in_phase = 0, quadrature = 0;
    for (int i = 0; i < WINDOW; i++) {
        in_phase += window[i] * mains_wave[i] >> 12;
        quadrature += window[i] * mains_wave[i + 4] >> 12;
    }
    log_number("mains hum ", ((in_phase < 0 ? -in_phase : in_phase) + (quadrature < 0 ? -quadrature : quadrature)) / WINDOW, " counts\n");
}
