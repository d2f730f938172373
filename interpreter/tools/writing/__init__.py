"""What the tools share for writing their results: files, JSON and pictures."""
