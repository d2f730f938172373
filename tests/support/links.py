import contextlib

import pytest


def link_or_skip(link, target):
    """Windows may forbid symbolic links, and Wine only pretends to make them."""
    with contextlib.suppress(OSError):
        link.symlink_to(target, target_is_directory=target.is_dir())
    if not link.is_symlink():
        pytest.skip("no symbolic links here")
