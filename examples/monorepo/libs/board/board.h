#pragma once

#include <stdint.h>

#define BUTTONS (*(volatile uint32_t *)0x40020010)
#define BRIGHTNESS (*(volatile uint32_t *)0x40000034)
#define RADIO_DATA (*(volatile uint32_t *)0x4001300C)
