/* A day of readings, one every two minutes. */
#include "thermostat.h"

#define READINGS 720

static int16_t readings[READINGS];
static unsigned count;

void history_add(int temperature) { readings[count++ % READINGS] = temperature; }

int history_mean(void) {
    int known = count < READINGS ? count : READINGS, sum = 0;
    for (int i = 0; i < known; i++) sum += readings[i];
    return known ? sum / known : 0;
}
