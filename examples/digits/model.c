/* A three-layer network. The compiler quantises its weights, so a change of format is only a rebuild. */
#include "model.h"
#include "weights.h"

#if USE_FLOAT

typedef float activation;
typedef float accumulator;

#define FLOAT_PAIR(T, a, b) a, b,
#define TENSOR(T) static const float T[] = {T##_VALUES(FLOAT_PAIR, T)}
#define INPUT(pixel) ((pixel) / 16.0f)
#define AT(T, index) T[index]
#define COMBINE(W, sum, B, bias) ((sum) + (bias))

#else

/* An integer n at scale s stands for n × 2^s. Every activation is at X_SCALE. */
typedef int16_t activation;
typedef int64_t accumulator;

_Static_assert(X_SCALE <= 0 && X_SCALE > -15, "X_SCALE leaves no room for a full pixel in 16 bits");

/* At offset 0 a tensor's largest value just fits. Each step down clips more, and halves the rounding. */
#define SCALE(T) (T##_EXPONENT - (T##_BITS - 1) + (T##_OFFSET))
#define LARGEST(T) ((1 << (T##_BITS - 1)) - 1)
#define ROUNDED(T, x) ((int)((x) * (1 << -SCALE(T)) + (1 << 20) + 0.5) - (1 << 20))
#define CLIPPED(n, most) ((n) > (most) ? (most) : (n) < -(most) - 1 ? -(most) - 1 : (n))
#define QUANTISED(T, x) CLIPPED(ROUNDED(T, x), T##_LARGEST)

#define PAIR_16(T, a, b) QUANTISED(T, a), QUANTISED(T, b),
#define PAIR_8 PAIR_16
#define PAIR_4(T, a, b) QUANTISED(T, a) * 16 + (QUANTISED(T, b) & 15),
#define ELEMENT_16 int16_t
#define ELEMENT_8 int8_t
#define ELEMENT_4 int8_t

#define JOINED(a, b) a##b
#define FOR_BITS(name, bits) JOINED(name, bits)
#define TENSOR(T)                    \
  enum { T##_LARGEST = LARGEST(T) }; \
  static const FOR_BITS(ELEMENT_, T##_BITS) T[] = {T##_VALUES(FOR_BITS(PAIR_, T##_BITS), T)}

#define INPUT(pixel) (((pixel) << -(X_SCALE)) >> 4)
#define AT(T, index) (T##_BITS == 4 ? (int8_t)((uint8_t)T[(index) / 2] << (index) % 2 * 4) >> 4 : T[index])
#define COMBINE(W, sum, B, bias) saturated(rescaled(sum, SCALE(W)) + rescaled(bias, SCALE(B) - (X_SCALE)))

/* n × 2^shift, rounded. */
static inline __attribute__((always_inline)) accumulator rescaled(accumulator n, int shift) {
  return shift >= 0 ? n * (1 << shift) : (n + (1 << (-shift - 1))) >> -shift;
}

static activation saturated(accumulator n) { return CLIPPED(n, INT16_MAX); }

#endif

TENSOR(W1);
TENSOR(B1);
TENSOR(W2);
TENSOR(B2);
TENSOR(W3);
TENSOR(B3);

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LAYER(in, W, B, out, has_relu)                                \
  for (unsigned row = 0; row < COUNT(out); row++) {                   \
    accumulator sum = 0;                                              \
    for (unsigned column = 0; column < COUNT(in); column++)           \
      sum += (accumulator)in[column] * AT(W, row * COUNT(in) + column); \
    activation value = COMBINE(W, sum, B, AT(B, row));                \
    out[row] = has_relu && value < 0 ? 0 : value;                     \
  }

int classify(const uint8_t *image) {
  activation input[PIXELS], first[HIDDEN1], second[HIDDEN2], scores[CLASSES];
  for (int index = 0; index < PIXELS; index++) input[index] = INPUT(image[index]);
  LAYER(input, W1, B1, first, 1)
  LAYER(first, W2, B2, second, 1)
  LAYER(second, W3, B3, scores, 0)
  int best = 0;
  for (int digit = 1; digit < CLASSES; digit++)
    if (scores[digit] > scores[best]) best = digit;
  return best;
}
