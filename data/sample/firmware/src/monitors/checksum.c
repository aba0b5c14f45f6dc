/* CRC-16 of the window, for the gateway to check. */
#include "firmware.h"

static const uint16_t crc_nibbles[16] = {
    0x0000, 0x1021, 0x2042, 0x3063, 0x4084, 0x50A5, 0x60C6, 0x70E7, 0x8108, 0x9129, 0xA14A, 0xB16B, 0xC18C,
    0xD1AD, 0xE1CE, 0xF1EF,
};

void monitor_checksum(const int16_t *window) {
    uint16_t crc = 0xFFFF;
    for (int i = 0; i < WINDOW; i++)
        for (int shift = 12; shift >= 0; shift -= 4)
            crc = (uint16_t)(crc << 4) ^ crc_nibbles[(crc >> 12) ^ (((uint16_t)window[i] >> shift) & 15)];
    log_number("window checksum ", crc, " (CRC-16, polynomial 0x1021)\n");
}
