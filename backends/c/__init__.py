"""The C backend: from a primitive to calls of the kernels in sources/. docs/compile.md uses it."""
