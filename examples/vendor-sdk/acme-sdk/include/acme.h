#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef ACME_LOGGING
#define ACME_LOGGING 1
#endif

#ifndef ACME_CONNECTIONS
#define ACME_CONNECTIONS 4
#endif

#define ACME_UART (*(volatile uint32_t *)0x40002000)
#define ACME_RADIO (*(volatile uint32_t *)0x40001000)

void acme_log(const char *format, ...);
void acme_radio_init(void);
void acme_radio_advertise(const void *data, size_t length);
