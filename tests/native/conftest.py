import importlib.util

# Only the tests of the missing extra can be imported without it.
if importlib.util.find_spec("llvmlite") is None:
    collect_ignore = [
        f"test_{name}.py" for name in ("routines", "fused", "targets", "chain", "cache")
    ]
    collect_ignore.append("test_guarded.py")
