"""Arrays, hashing, numba kernels, SIMD, parallelism, files and progress reporting."""
