"""Cases with the sizes and the quantization of real networks, on both sides of what optimized kernels branch on."""
