"""What quantization cost a model: each layer's error against the original, and its effect."""
