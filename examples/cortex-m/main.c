/* Runs every case of one part, and prints a log for circle-conformance. */
#include "circle_cases.h"
#include "circle_log.h"
#include "runtime.h"

static size_t run_case(const circle_case *c) {
  size_t wrong = 0;
  circle_log_begin(c);
  const char *refusal = runtime_load(c->model, c->model_bytes);
  for (size_t n = 0; n < c->call_count && !refusal; n++) {
    refusal = runtime_invoke(&c->calls[n]);
    for (size_t position = 0; position < c->calls[n].output_count && !refusal; position++) {
      size_t bytes;
      const void *got = runtime_output(position, &bytes);
      wrong += circle_log_output(c, n, position, got, bytes);
    }
  }
  if (refusal) circle_log_unsupported(c, refusal);
  else circle_log_end(c);
  return wrong;
}

int main(void) {
  size_t wrong = 0;
  for (size_t i = 0; i < circle_case_count; i++) wrong += run_case(circle_cases[i]);
  return wrong != 0;
}
