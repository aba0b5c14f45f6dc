#pragma once

#include <stddef.h>
#include <stdint.h>

#include "config.h"

void board_write(const char *text);
uint32_t board_ticks(void);

void sensor_read(int16_t *window);
int16_t sensor_history(unsigned age);

int classify(const int16_t *window);
size_t classifier_arena_used(void);

void log_number(const char *before, int32_t value, const char *after);
void log_reading(int16_t sample);

void run_monitors(const int16_t *window);
