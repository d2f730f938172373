from motelite.backends import llvm

if llvm.why_unavailable():
    collect_ignore_glob = ["test_*.py"]
