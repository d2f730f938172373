"""Native code for a process that meets thousands of models: compiled once, and never saved.

Threads share out even the smallest op.
"""

import contextlib
from unittest import mock

from motelite.backends.llvm import cache, commands, compiler, threads

_MOST_CODES = 2000


@contextlib.contextmanager
def compiling_only_new_codes():
    compile_codes, known = compiler.load, {}

    def load(codes, target):
        if len(known) > _MOST_CODES:
            known.clear()
        if new := tuple(code for code in codes if (code, target) not in known):
            addresses, owner = compile_codes(new, target)
            known.update({(code, target): (addresses[code], owner) for code in new})
        found = {code: known[code, target] for code in codes}
        return {code: address for code, (address, _) in found.items()}, found

    with (
        mock.patch.object(compiler, "load", load),
        mock.patch.multiple(cache, read=lambda key: None, write=lambda key, code: None),
        mock.patch.multiple(commands, _MIN_CYCLES_FOR_THREADS=0, _MIN_CYCLES_IN_WINDOW=1),
        mock.patch.object(threads.Teamwork, "note", lambda self, seconds: None),
    ):
        yield
