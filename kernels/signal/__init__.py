"""The audio front end: TFLM's Signal library, and Fourier transforms."""
