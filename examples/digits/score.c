/* Runs the model on the host over a file of samples: on each line, a label and then its pixels. */
#include <stdio.h>

#include "model.h"

int main(int count, char **arguments) {
  FILE *samples = count == 2 ? fopen(arguments[1], "r") : NULL;
  if (!samples) {
    fprintf(stderr, "error: give a file of samples; split.py writes them\n");
    return 1;
  }
  int label, total = 0, right = 0;
  while (fscanf(samples, "%d", &label) == 1) {
    uint8_t image[PIXELS];
    for (int index = 0; index < PIXELS; index++)
      if (fscanf(samples, "%hhu", &image[index]) != 1) {
        fprintf(stderr, "error: %s: sample %d is cut short\n", arguments[1], total + 1);
        return 1;
      }
    total++;
    right += classify(image) == label;
  }
  printf("{\"accuracy\": %.2f}\n", 100.0 * right / total);
}
