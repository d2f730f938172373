"""Each module lists its rows in ROUTINES, and fills in the structs of some headers."""
