/* The vector table of a Cortex-M. newlib's semihosting library starts C, and sends the log to the debugger or emulator. */
#include <stdlib.h>

extern char stack_top[];
void _start(void);

static void fault(void) { _Exit(2); }

/* The stack, and the handlers of reset, NMI and HardFault. */
__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {_start, fault, fault}};
