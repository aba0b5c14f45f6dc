/* Temperatures are in tenths of a degree Celsius. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern volatile uint32_t seconds;
extern int setpoint;

void board_write(const char *text);
unsigned board_adc(void);
void board_heater(bool on);

int sensor_read(void);
void control_step(int temperature);

void history_add(int temperature);
int history_mean(void);

void console_receive(char letter);
void console_poll(void);
