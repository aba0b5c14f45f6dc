/* Pulls in a good part of the C library. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int order(const void *a, const void *b) { return strcmp(a, b); }

int main(int count, char **arguments) {
  char *text = malloc(256);
  double x = strtod(arguments[0], 0);
  time_t now = count;
  sscanf(arguments[1], "%d %lf", &count, &x);
  strftime(text, 256, "%c", localtime(&now));
  qsort(text, 8, 32, order);
  printf("%s %g\n", text, pow(x, sin(x)) + log(x) + rand());
  free(text);
  return 0;
}
