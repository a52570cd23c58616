"""Networks over x, their kernels, and analytic training."""
