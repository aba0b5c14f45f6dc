/* A bank of band filters, their mean magnitudes, and a dense layer; weights are Q7 and samples Q15. */
#include "firmware.h"
#include "weights.h"

#define POSITIONS (WINDOW - TAPS + 1)

static int16_t tensor_arena[ARENA_BYTES / 2];
static int16_t *const responses = tensor_arena;
static int16_t *const energies = tensor_arena + FILTERS * POSITIONS;
_Static_assert(2 * FILTERS * (POSITIONS + 1) <= ARENA_BYTES, "the arena is too small");

static void convolve(const int16_t *window) {
    for (int f = 0; f < FILTERS; f++)
        for (int p = 0; p < POSITIONS; p++) {
            int32_t sum = 0;
            for (int t = 0; t < TAPS; t++) sum += filter_bank[f][t] * window[p + t];
            responses[f * POSITIONS + p] = (int16_t)(sum >> 11);
        }
}

static void pool(void) {
    for (int f = 0; f < FILTERS; f++) {
        int32_t sum = 0;
        for (int p = 0; p < POSITIONS; p++) {
            int16_t response = responses[f * POSITIONS + p];
            sum += response < 0 ? -response : response;
        }
        energies[f] = (int16_t)(sum / POSITIONS);
    }
}

static int best_class(void) {
    int best = 0;
    int32_t best_score = INT32_MIN;
    for (int c = 0; c < CLASSES; c++) {
        int32_t score = class_bias[c];
        for (int f = 0; f < FILTERS; f++) score += class_weights[c][f] * energies[f];
        if (score > best_score) best = c, best_score = score;
    }
    return best;
}

int classify(const int16_t *window) {
    uint32_t start = board_ticks();
    convolve(window);
    uint32_t convolved = board_ticks();
    pool();
    uint32_t pooled = board_ticks();
    int best = best_class();
    uint32_t end = board_ticks();

    log_number("CONV_2D took ", (int32_t)(convolved - start), " ticks (0 ms).\n");
    log_number("MEAN took ", (int32_t)(pooled - convolved), " ticks (0 ms).\n");
    log_number("FULLY_CONNECTED took ", (int32_t)(end - pooled), " ticks (0 ms).\n");
    return best;
}

size_t classifier_arena_used(void) { return (size_t)(energies + FILTERS - tensor_arena) * sizeof *tensor_arena; }
