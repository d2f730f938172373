"""Compares a run with another side's, layer by layer, and looks for the cause of a difference."""
