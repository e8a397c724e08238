/* What main.c needs from the runtime under test. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include "circle_case.h"

/* Each of these two gives NULL, or the reason why the runtime refuses the model. */
const char *runtime_load(const uint8_t *model, size_t bytes);
/* Reset the state if call->reset is set, copy call->inputs in, and run call->signature. */
const char *runtime_invoke(const circle_call *call);

/* An output of the last call, and its size. */
const void *runtime_output(size_t position, size_t *bytes);

#endif
