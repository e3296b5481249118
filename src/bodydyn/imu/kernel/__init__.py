"""The estimator's arithmetic, compiled with numba."""
