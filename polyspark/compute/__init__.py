"""What makes loops fast: compiling with numba, vector instructions and threads."""
