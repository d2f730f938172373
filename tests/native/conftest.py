import importlib.util

# Only the tests of the missing extra can be imported without it.
if importlib.util.find_spec("llvmlite") is None:
    NAMES = ("routines", "fused", "rounding", "stages", "targets", "chain", "cache", "guarded")
    collect_ignore = [f"test_{name}.py" for name in (*NAMES, "bad_data")]
