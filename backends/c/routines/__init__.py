"""Each module lists its (Params, routine) rows in ROUTINES."""
