"""Routines for the audio front end."""
