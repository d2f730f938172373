"""What the tools share for writing their results: files, C source, JSON, tables and plots."""
