/* Prints a log that `circle-conformance test --exported FOLDER --outputs LOG` can judge. C99 or C++11. */
#ifndef CIRCLE_LOG_H
#define CIRCLE_LOG_H

#include "circle_case.h"

/* Define it first to print through a function of your own. It needs only %s and %lu. */
#ifndef CIRCLE_PRINTF
#include <stdio.h>
#define CIRCLE_PRINTF(...) (printf(__VA_ARGS__), fflush(stdout))
#endif

/* Call it before the model is loaded. A case that begins and does not end has crashed. */
static inline void circle_log_begin(const circle_case *c) { CIRCLE_PRINTF("@circle %s begin %s\n", c->key, c->id); }

static inline void circle_log_end(const circle_case *c) { CIRCLE_PRINTF("@circle %s end\n", c->key); }

/* Ends a case whose model the runtime refuses. */
static inline void circle_log_unsupported(const circle_case *c, const char *reason) {
  CIRCLE_PRINTF("@circle %s unsupported %s\n", c->key, reason);
}

static inline void circle_log_bytes(const circle_case *c, const unsigned char *data, size_t bytes) {
  for (size_t at = 0; at < bytes;) {
    char hex[2 * 32 + 1], *next = hex;
    do {
      *next++ = "0123456789abcdef"[data[at] >> 4];
      *next++ = "0123456789abcdef"[data[at] & 15];
    } while (++at < bytes && at % 32);
    *next = 0;
    CIRCLE_PRINTF("@circle %s data %s\n", c->key, hex);
  }
}

/* Judges one output, and gives its mismatches. A serial line is slow, so only an output that fails is printed whole. */
static inline size_t circle_log_output(const circle_case *c, size_t call, size_t position, const void *got, size_t bytes) {
  size_t wrong = circle_mismatches(&c->calls[call].outputs[position], got, bytes);
  CIRCLE_PRINTF("@circle %s %s %lu %lu\n", c->key, wrong ? "differs" : "passed", (unsigned long)call, (unsigned long)position);
  if (wrong) circle_log_bytes(c, (const unsigned char *)got, bytes);
  return wrong;
}

#endif
