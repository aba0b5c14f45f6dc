#include "firmware.h"

void log_number(const char *before, int32_t value, const char *after) {
    char digits[12];
    char *first = digits + sizeof digits - 1;
    uint32_t rest = value < 0 ? 0u - (uint32_t)value : (uint32_t)value;

    *first = '\0';
    do *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--first = '-';
    board_write(before);
    board_write(first);
    board_write(after);
}

void log_reading(int16_t sample) { log_number("reading ", sample, " counts\n"); }
