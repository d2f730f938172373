"""LSTM, RNN and SVDF."""
