"""Ops that few models use."""
