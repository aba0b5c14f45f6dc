/* Stands in for an accelerometer: a triangle wave with noise, faster and stronger in each window. */
#include "firmware.h"

static int16_t history[HISTORY_SAMPLES];
static unsigned taken;
static uint32_t noise = 1;

void sensor_read(int16_t *window) {
    unsigned speed = taken / WINDOW % 3;
    for (int i = 0; i < WINDOW; i++, taken++) {
        int phase = (int)(taken * speed * speed % 16);
        int wave = phase < 8 ? phase - 4 : 12 - phase;
        noise = noise * 1664525u + 1013904223u;
        window[i] = (int16_t)(wave * 900 * (speed > 0) + (int)(noise >> 26) - 32);
        history[taken % HISTORY_SAMPLES] = window[i];
    }
}

int16_t sensor_history(unsigned age) { return history[(taken - 1 - age) % HISTORY_SAMPLES]; }
