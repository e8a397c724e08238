"""The operators that Circle adds to TFLite. GRU is with the other recurrent ones."""
