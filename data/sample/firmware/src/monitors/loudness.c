/* The peak in decibels above one count. */
#include "firmware.h"

static const uint16_t decibel_steps[91] = {
    1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 6, 7, 8, 9, 10, 11, 13, 14, 16, 18, 20, 22, 25, 28, 32,
    35, 40, 45, 50, 56, 63, 71, 79, 89, 100, 112, 126, 141, 158, 178, 200, 224, 251, 282, 316, 355, 398,
    447, 501, 562, 631, 708, 794, 891, 1000, 1122, 1259, 1413, 1585, 1778, 1995, 2239, 2512, 2818, 3162,
    3548, 3981, 4467, 5012, 5623, 6310, 7079, 7943, 8913, 10000, 11220, 12589, 14125, 15849, 17783, 19953,
    22387, 25119, 28184, 31623,
};

void monitor_loudness(const int16_t *window) {
    int peak = 0, decibels = 0;
    for (int i = 0; i < WINDOW; i++)
        if (window[i] > peak) peak = window[i];
    while (decibels < 90 && decibel_steps[decibels] < peak) decibels++;
    log_number("peak level ", decibels, " dB\n");
}
