"""The routines: each turns a kind of Params into calls, and emits the code for them."""
