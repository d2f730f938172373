"""Fixed-point arithmetic, quantized multipliers, requantization and lookup tables."""
