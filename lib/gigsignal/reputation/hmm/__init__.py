"""The hidden Markov model, on numpy, scipy and numba alone."""
