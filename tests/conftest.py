import os

import pytest

# BLAS reads this once, when NumPy is first imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def temporary_code_cache(tmp_path_factory):
    """Keeps compiled code out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOTELITE_CACHE_DIR", str(tmp_path_factory.mktemp("code-cache")))
        yield


def pytest_terminal_summary(terminalreporter):
    from motelite.backends import llvm
    from tests.support import oracles

    if why := llvm.why_unavailable():
        terminalreporter.write_line(f"Only the NumPy backend was tested: {why}.")
    if not oracles.installed():
        terminalreporter.write_line("LiteRT and TFLM are not installed, so recordings stood in.")
