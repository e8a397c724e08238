"""The three LSTM operators. `layer` names their operands, `cell` holds the recurrence, and `operators` the kernels."""
