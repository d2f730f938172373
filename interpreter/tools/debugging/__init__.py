"""Why a value is what it is, and where the time goes: layer by layer."""
