/* Stands in for a runtime, and computes nothing: it copies the expected outputs. Replace this file with your own.
   With -DPLANT_FAULT it inverts the bits of each output's last byte. */
#include "runtime.h"

static const circle_call *last_call;
static unsigned char arena[1 << 21];

const char *runtime_load(const uint8_t *model, size_t bytes) {
  int is_model = bytes >= 8 && (!memcmp(model + 4, "CIR0", 4) || !memcmp(model + 4, "TFL3", 4));
  return is_model ? NULL : "this is not a model";
}

const char *runtime_invoke(const circle_call *call) {
  last_call = call;
  for (size_t position = 0; position < call->output_count; position++)
    if (call->outputs[position].bytes > sizeof arena) return "an output does not fit the arena";
  return NULL;
}

const void *runtime_output(size_t position, size_t *bytes) {
  const circle_tensor *expected = &last_call->outputs[position];
  *bytes = expected->bytes;
  if (*bytes) memcpy(arena, expected->data, *bytes);
#ifdef PLANT_FAULT
  if (*bytes) arena[*bytes - 1] ^= 0xff;
#endif
  return arena;
}
