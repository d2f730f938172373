"""A run imports only what it needs."""

import pytest

RUN = """
    import numpy as np
    import motelite
    from tests.golden.cases import _control as models

    name = sys.argv[1]
    options = {"expected_runs": 1} if name == "auto" else {"backend": name}
    net = motelite.load("digits_int8", **options)
    x = np.zeros(net.inputs[0].shape, np.int8)
    net.run(x), net.trace(x), net.run_batch([x.tolist()] * 2, threads=2)
    motelite.load(models.growing_loop(), **options).run([3], [1, 2])
    print([each for each in sys.modules if each.startswith(("motelite.backends", "llvmlite"))])
"""


@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_a_run_on_numpy_imports_no_backend(in_new_process, backend):
    assert in_new_process(RUN, backend).strip() == "[]"
