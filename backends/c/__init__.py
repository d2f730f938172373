"""The C backend, which turns each op into calls of the kernels in sources/."""
