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

/* Values near another center than the expected one, such as the real-valued result. Both are for each element. */
typedef struct {
  const double *center;
  const float *radius;
} circle_band;

typedef struct {
  size_t band_count; /* an element beyond its bound is still right within one of these */
  const circle_band *bands;
  double rms;   /* the greatest root mean square of the errors; 0 for no limit */
  int has_mean; /* whether the mean signed error must lie between the next two */
  double least_mean, greatest_mean;
  int is_too_wide; /* whether the bounds span over a tenth of the output's range; then only the first band passes */
} circle_limits;

/* An initializer of a circle_tensor may leave out its limits. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

typedef struct {
  const char *name;
  circle_type type;
  size_t rank;
  const int32_t *shape;
  size_t count; /* elements */
  size_t bytes;
  const void *data;   /* 16-bit floats as their bits; strings as a Circle string buffer */
  const float *bound; /* for each element of an output, how far it may be off; NULL if it must be exact */
  const circle_limits *limits; /* NULL if the bound says all */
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
  const char *key; /* names this very export of the case in a log */
} circle_case;

/* Floats are classified by their bits. With -ffast-math or -Ofast, a compiler assumes that no float is NaN or infinite,
   and the processor may take subnormals for zero. */
typedef struct {
  int is_nan, is_infinite, is_negative;
  uint64_t magnitude; /* the bits without the sign; the largest finite float is one below infinity */
  double value;       /* of a finite float */
} circle_float;

#define CIRCLE_FAR DBL_MAX /* the error that only an infinite bound allows */

static inline uint64_t circle_bits(const void *data, size_t at, size_t bytes) {
  const unsigned char *element = (const unsigned char *)data + at * bytes;
#define CIRCLE_READ(T) if (bytes == sizeof(T)) { T bits; memcpy(&bits, element, sizeof bits); return bits; }
  CIRCLE_READ(uint16_t) CIRCLE_READ(uint32_t) CIRCLE_READ(uint64_t)
  return *element;
}

static inline circle_float circle_float_at(const void *data, size_t at, size_t bytes, int fraction_bits) {
  uint64_t bits = circle_bits(data, at, bytes), sign = (uint64_t)1 << (8 * bytes - 1), one = (uint64_t)1 << fraction_bits;
  uint64_t infinity = sign - one, fraction = bits & (one - 1);
  int exponent = (int)((bits & infinity) >> fraction_bits), shift = (int)(infinity >> fraction_bits) / 2 + fraction_bits;
  circle_float x;
  x.magnitude = bits & (sign - 1);
  x.is_nan = x.magnitude > infinity;
  x.is_infinite = x.magnitude == infinity;
  x.is_negative = (bits & sign) != 0 && x.magnitude != 0;
  x.value = x.magnitude >= infinity ? 0
            : exponent              ? ldexp((double)(one + fraction), exponent - shift)
                                    : ldexp((double)fraction, 1 - shift);
  if (x.is_negative) x.value = -x.value;
  return x;
}

/* For a float of one part, or a complex number of two. NaN matches NaN, and the largest real float matches infinity. */
static inline double circle_float_error(const void *got, const void *expected, size_t at, size_t parts, size_t bytes,
                                        int fraction_bits) {
  int got_nan = 0, expected_nan = 0, is_same = 1, is_finite = 1;
  double distance = 0;
  for (size_t part = at * parts; part < (at + 1) * parts; part++) {
    circle_float a = circle_float_at(got, part, bytes, fraction_bits);
    circle_float b = circle_float_at(expected, part, bytes, fraction_bits);
    int is_clamped = parts == 1 && b.is_infinite && a.magnitude + 1 == b.magnitude;
    got_nan |= a.is_nan;
    expected_nan |= b.is_nan;
    is_same &= a.is_negative == b.is_negative && (a.magnitude == b.magnitude || is_clamped);
    is_finite &= !a.is_infinite && !b.is_infinite;
    /* No finite bound is this large, and the difference could overflow. */
    if (fabs(a.value) > 1e150 || fabs(b.value) > 1e150) is_finite &= a.is_negative == b.is_negative && a.magnitude == b.magnitude;
    else distance = hypot(distance, a.value - b.value);
  }
  if (got_nan || expected_nan) return got_nan && expected_nan ? 0 : CIRCLE_FAR;
  if (is_same) return 0;
  return !is_finite ? CIRCLE_FAR : distance > DBL_MIN ? distance : DBL_MIN;
}

static inline double circle_integer_error(const void *got, const void *expected, size_t at, size_t bytes, int is_signed) {
  uint64_t sign = (uint64_t)is_signed << (8 * bytes - 1); /* flipped, it orders signed numbers as unsigned ones */
  uint64_t a = circle_bits(got, at, bytes) ^ sign, b = circle_bits(expected, at, bytes) ^ sign;
  return (double)(a > b ? a - b : b - a);
}

static inline double circle_error(circle_type type, const void *got, const void *expected, size_t at) {
  switch (type) {
    case CIRCLE_FLOAT16: return circle_float_error(got, expected, at, 1, 2, 10);
    case CIRCLE_BFLOAT16: return circle_float_error(got, expected, at, 1, 2, 7);
    case CIRCLE_FLOAT32: return circle_float_error(got, expected, at, 1, 4, 23);
    case CIRCLE_FLOAT64: return circle_float_error(got, expected, at, 1, 8, 52);
    case CIRCLE_COMPLEX64: return circle_float_error(got, expected, at, 2, 4, 23);
    case CIRCLE_COMPLEX128: return circle_float_error(got, expected, at, 2, 8, 52);
    case CIRCLE_INT8: case CIRCLE_UINT8: return circle_integer_error(got, expected, at, 1, type == CIRCLE_INT8);
    case CIRCLE_INT16: case CIRCLE_UINT16: return circle_integer_error(got, expected, at, 2, type == CIRCLE_INT16);
    case CIRCLE_INT32: case CIRCLE_UINT32: return circle_integer_error(got, expected, at, 4, type == CIRCLE_INT32);
    case CIRCLE_INT64: case CIRCLE_UINT64: return circle_integer_error(got, expected, at, 8, type == CIRCLE_INT64);
    default: return !circle_bits(got, at, 1) == !circle_bits(expected, at, 1) ? 0 : CIRCLE_FAR;
  }
}

/* A bound of NaN allows nothing. */
static inline double circle_allowed(const float *bounds, size_t at) {
  if (!bounds) return 0;
  circle_float bound = circle_float_at(bounds, at, 4, 23);
  return bound.is_infinite ? CIRCLE_FAR : bound.value;
}

static inline double circle_bound(const circle_tensor *expected, size_t at) { return circle_allowed(expected->bound, at); }

/* An element of a real type as a number, or CIRCLE_FAR if it is not finite. */
static inline double circle_number(circle_type type, const void *data, size_t at) {
  circle_float x;
#define CIRCLE_AS(T) { T number; memcpy(&number, (const char *)data + at * sizeof number, sizeof number); return (double)number; }
  switch (type) {
    case CIRCLE_FLOAT16: x = circle_float_at(data, at, 2, 10); break;
    case CIRCLE_BFLOAT16: x = circle_float_at(data, at, 2, 7); break;
    case CIRCLE_FLOAT32: x = circle_float_at(data, at, 4, 23); break;
    case CIRCLE_FLOAT64: x = circle_float_at(data, at, 8, 52); break;
    case CIRCLE_INT8: CIRCLE_AS(int8_t) case CIRCLE_INT16: CIRCLE_AS(int16_t)
    case CIRCLE_INT32: CIRCLE_AS(int32_t) case CIRCLE_INT64: CIRCLE_AS(int64_t)
    case CIRCLE_UINT8: CIRCLE_AS(uint8_t) case CIRCLE_UINT16: CIRCLE_AS(uint16_t)
    case CIRCLE_UINT32: CIRCLE_AS(uint32_t) case CIRCLE_UINT64: CIRCLE_AS(uint64_t)
    default: return circle_bits(data, at, 1) != 0;
  }
  return x.is_nan || x.is_infinite ? CIRCLE_FAR : x.value;
}

static inline double circle_from_center(const circle_tensor *expected, const void *got, size_t band, size_t at) {
  double a = circle_number(expected->type, got, at);
  double b = circle_number(CIRCLE_FLOAT64, expected->limits->bands[band].center, at);
  return a == CIRCLE_FAR || b == CIRCLE_FAR ? CIRCLE_FAR : fabs(a - b);
}

static inline int circle_is_in_band(const circle_tensor *expected, const void *got, size_t band, size_t at) {
  return circle_from_center(expected, got, band, at) <= circle_allowed(expected->limits->bands[band].radius, at);
}

static inline int circle_is_in_a_band(const circle_tensor *expected, const void *got, size_t at) {
  for (size_t k = 0; expected->limits && k < expected->limits->band_count; k++)
    if (circle_is_in_band(expected, got, k, at)) return 1;
  return 0;
}

static inline double circle_rms(const circle_tensor *expected, const void *got) {
  double squares = 0;
  for (size_t at = 0; at < expected->count; at++) {
    double error = circle_error(expected->type, got, expected->data, at);
    if (error != CIRCLE_FAR) squares += error * error;
  }
  return squares > 0 ? sqrt(squares / (double)expected->count) : 0;
}

/* Whether the errors, each of which is allowed, are together more than rounding explains. */
static inline int circle_errs_overall(const circle_tensor *expected, const void *got) {
  const circle_limits *limits = expected->limits;
  double sum = 0, count = (double)expected->count;
  if (!limits || !expected->count) return 0;
  if (limits->rms > 0 && circle_rms(expected, got) > limits->rms) return 1;
  for (size_t at = 0; limits->has_mean && at < expected->count; at++)
    sum += circle_number(expected->type, got, at) - circle_number(expected->type, expected->data, at);
  return limits->has_mean && (sum / count < limits->least_mean || sum / count > limits->greatest_mean);
}

static inline size_t circle_count_wrong(const circle_tensor *expected, const void *got, size_t bytes) {
  size_t wrong = 0;
  if (bytes != expected->bytes) return 1;
  if (expected->type == CIRCLE_STRING) return memcmp(got, expected->data, bytes) != 0;
  for (size_t at = 0; at < expected->count; at++)
    wrong += circle_error(expected->type, got, expected->data, at) > circle_bound(expected, at) &&
             !circle_is_in_a_band(expected, got, at);
  return wrong ? wrong : (size_t)circle_errs_overall(expected, got);
}

/* Whether an output differs within bounds that are too wide to test anything. It is then neither right nor wrong. */
static inline int circle_is_untested(const circle_tensor *expected, const void *got, size_t bytes) {
  if (!expected->limits || !expected->limits->is_too_wide || circle_count_wrong(expected, got, bytes)) return 0;
  for (size_t at = 0; at < expected->count; at++)
    if (circle_error(expected->type, got, expected->data, at) > 0 &&
        !(expected->limits->band_count && circle_is_in_band(expected, got, 0, at)))
      return 1;
  return 0;
}

/* How many elements of a runtime's output are wrong; 0 is a pass. Each of these counts as one: another size, too much
   error overall, and an output that is untested. */
static inline size_t circle_mismatches(const circle_tensor *expected, const void *got, size_t bytes) {
  return circle_count_wrong(expected, got, bytes) + (size_t)circle_is_untested(expected, got, bytes);
}

static inline double circle_share(double error, double allowed) {
  return error == 0 || allowed == CIRCLE_FAR ? 0 : error > allowed ? CIRCLE_FAR : error / allowed;
}

/* For an output that passes: the share of the allowed error that it uses, from 0 to 1. */
static inline double circle_margin(const circle_tensor *expected, const void *got) {
  const circle_limits *limits = expected->limits;
  double margin = limits && limits->rms > 0 ? circle_share(circle_rms(expected, got), limits->rms) : 0;
  for (size_t at = 0; expected->type != CIRCLE_STRING && at < expected->count; at++) {
    double share = circle_share(circle_error(expected->type, got, expected->data, at), circle_bound(expected, at));
    for (size_t k = 0; limits && k < limits->band_count; k++)
      share = fmin(share, circle_share(circle_from_center(expected, got, k, at), circle_allowed(limits->bands[k].radius, at)));
    margin = fmax(margin, share);
  }
  return margin;
}

#endif
