from motelite.kernels import native

if native.why_unavailable():
    collect_ignore_glob = ["test_*.py"]
