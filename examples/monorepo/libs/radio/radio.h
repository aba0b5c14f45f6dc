#pragma once

#include <stdint.h>

void radio_send(uint8_t value);
uint8_t radio_receive(void);
