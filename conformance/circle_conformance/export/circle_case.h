/* The types of exported Circle conformance cases, and the rule by which an output is judged. C99 or C++11. */
#ifndef CIRCLE_CASE_H
#define CIRCLE_CASE_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef CIRCLE_ALIGNED
#define CIRCLE_ALIGNED __attribute__((aligned(16)))
#endif

typedef enum {
  CIRCLE_FLOAT16, CIRCLE_BFLOAT16, CIRCLE_FLOAT32, CIRCLE_FLOAT64, CIRCLE_COMPLEX64, CIRCLE_COMPLEX128,
  CIRCLE_INT8, CIRCLE_INT16, CIRCLE_INT32, CIRCLE_INT64, CIRCLE_UINT8, CIRCLE_UINT16, CIRCLE_UINT32, CIRCLE_UINT64,
  CIRCLE_BOOL, CIRCLE_STRING
} circle_type;

typedef struct {
  const char *name;
  circle_type type;
  size_t rank;
  const int32_t *shape;
  size_t count; /* elements */
  size_t bytes;
  const void *data;   /* 16-bit floats as their bits; strings as a Circle string buffer */
  const float *bound; /* for each element of an output, how far it may be off; NULL if it must be exact */
} circle_tensor;

typedef struct {
  const char *signature; /* NULL for subgraph 0 */
  int reset;             /* whether the state is reset before this call */
  size_t input_count;
  const circle_tensor *inputs;
  size_t output_count;
  const circle_tensor *outputs;
} circle_call;

typedef struct {
  const char *id;
  const uint8_t *model;
  size_t model_bytes;
  size_t call_count;
  const circle_call *calls;
} circle_case;

static inline double circle_half(uint16_t bits, int fraction_bits) {
  int top = (1 << (15 - fraction_bits)) - 1, exponent = (bits & 0x7fff) >> fraction_bits;
  int fraction = bits & ((1 << fraction_bits) - 1), shift = top / 2 + fraction_bits;
  double size = exponent == top ? (fraction ? NAN : INFINITY)
                : exponent      ? ldexp(fraction + (1 << fraction_bits), exponent - shift)
                                : ldexp(fraction, 1 - shift);
  return bits >> 15 ? -size : size;
}

/* NaN matches NaN, and the largest finite float matches infinity. */
static inline double circle_distance(double got, double expected, double largest) {
  if (got == expected || (isnan(got) && isnan(expected))) return 0;
  if (isinf(expected) && got == copysign(largest, expected)) return 0;
  return isnan(got - expected) ? INFINITY : fabs(got - expected);
}

static inline double circle_error(circle_type type, const void *got, const void *expected, size_t at) {
#define CIRCLE_PAIR(T, i) ((const T *)got)[i], ((const T *)expected)[i]
#define CIRCLE_HALVES(bits) circle_half(((const uint16_t *)got)[at], bits), circle_half(((const uint16_t *)expected)[at], bits)
#define CIRCLE_STEPS(T) { \
    T a = ((const T *)got)[at], b = ((const T *)expected)[at]; \
    return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a); \
  }
#define CIRCLE_COMPLEX(T) \
  hypot(circle_distance(CIRCLE_PAIR(T, 2 * at), INFINITY), circle_distance(CIRCLE_PAIR(T, 2 * at + 1), INFINITY))
  switch (type) {
    case CIRCLE_FLOAT16: return circle_distance(CIRCLE_HALVES(10), 65504);
    case CIRCLE_BFLOAT16: return circle_distance(CIRCLE_HALVES(7), ldexp(255, 120));
    case CIRCLE_FLOAT32: return circle_distance(CIRCLE_PAIR(float, at), FLT_MAX);
    case CIRCLE_FLOAT64: return circle_distance(CIRCLE_PAIR(double, at), DBL_MAX);
    case CIRCLE_COMPLEX64: return CIRCLE_COMPLEX(float);
    case CIRCLE_COMPLEX128: return CIRCLE_COMPLEX(double);
    case CIRCLE_INT8: CIRCLE_STEPS(int8_t)
    case CIRCLE_INT16: CIRCLE_STEPS(int16_t)
    case CIRCLE_INT32: CIRCLE_STEPS(int32_t)
    case CIRCLE_INT64: CIRCLE_STEPS(int64_t)
    case CIRCLE_UINT16: CIRCLE_STEPS(uint16_t)
    case CIRCLE_UINT32: CIRCLE_STEPS(uint32_t)
    case CIRCLE_UINT64: CIRCLE_STEPS(uint64_t)
    default: CIRCLE_STEPS(uint8_t)
  }
}

/* How many elements of a runtime's output are wrong. An output of another size counts as one. */
static inline size_t circle_mismatches(const circle_tensor *expected, const void *got, size_t bytes) {
  size_t wrong = 0;
  if (bytes != expected->bytes) return 1;
  if (expected->type == CIRCLE_STRING) return memcmp(got, expected->data, bytes) != 0;
  for (size_t at = 0; at < expected->count; at++)
    wrong += circle_error(expected->type, got, expected->data, at) > (expected->bound ? expected->bound[at] : 0);
  return wrong;
}

#endif
