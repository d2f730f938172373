"""What several ops share: checks, copies, lookups, matrix products and windows."""
