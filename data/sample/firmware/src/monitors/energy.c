/* Energy under a Hann window. */
#include "firmware.h"

static const int16_t hann[64] = {
    20, 177, 491, 958, 1573, 2331, 3224, 4244, 5381, 6624, 7961, 9379, 10864, 12403, 13980, 15580, 17187,
    18787, 20364, 21903, 23388, 24806, 26143, 27386, 28523, 29543, 30436, 31194, 31809, 32276, 32590, 32747,
    32747, 32590, 32276, 31809, 31194, 30436, 29543, 28523, 27386, 26143, 24806, 23388, 21903, 20364, 18787,
    17187, 15580, 13980, 12403, 10864, 9379, 7961, 6624, 5381, 4244, 3224, 2331, 1573, 958, 491, 177, 20,
};

void monitor_energy(const int16_t *window) {
    uint32_t energy = 0;
    for (int i = 0; i < WINDOW; i++) {
        int32_t weighted = window[i] * hann[i] >> 15;
        energy += (uint32_t)(weighted * weighted) >> 8;
    }
    log_number("windowed energy ", (int32_t)energy, "\n");
}
