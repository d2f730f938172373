"""Golden tests: motelite against a real runtime, live or as a golden file recorded it."""
