"""The routines: each turns a kind of primitive into calls, and emits the code for them."""
