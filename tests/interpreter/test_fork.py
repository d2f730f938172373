"""A fork while another thread is inside motelite leaves a child that works."""

import os

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# Another thread stops for a moment at `held()`, where it holds a lock, and the fork comes then.
SCRIPT = """
    import importlib.machinery, os, signal, threading, time
    import numpy as np
    import motelite
    from tests.support.builder import Tensor, one_op

    reached = threading.Event()

    def held(*_):
        if not reached.is_set():
            reached.set()
            time.sleep(0.3)

    def hold_in(owner, name, when=lambda *arguments: True):
        original = getattr(owner, name)
        setattr(owner, name, lambda *given: (when(*given) and held(), original(*given))[1])

    def work():
        return motelite.load(model, backend=backend).run([1, 2]).tolist()

    model, backend = one_op("NEG", [Tensor("float32", (2,))], [Tensor("float32", (2,))]), "numpy"
    {setup}
    threading.Thread(target=work).start()
    assert reached.wait(60)
    if os.fork() == 0:
        signal.alarm(30)
        print(work(), flush=True)
        os._exit(0)
    os.wait()
"""
SETUPS = {
    "compiler": """
    from llvmlite.binding import ffi
    ffi.register_lock_callback(held, lambda: None)
    backend = "native"
    """,
    "import": """
    is_op = lambda loader, module: module.__name__ == "motelite.kernels.elementwise"
    hold_in(importlib.machinery.SourceFileLoader, "exec_module", is_op)
    """,
    "cached property": """
    from motelite.interpreter.plan import Plan
    hold_in(Plan.without_passes, "func")
    work = lambda: motelite.load(model, backend=backend).trace([1, 2])[1].tolist()
    """,
    "interpreter": """
    from motelite.interpreter.executor import Executor
    hold_in(Executor, "execute")
    it = motelite.Interpreter(model_content=model, backend=backend)
    it.allocate_tensors()

    def work():
        it.set_tensor(0, np.float32([1, 2]))
        it.invoke()
        return it.get_tensor(1).tolist()
    """,
}


@pytest.mark.parametrize("lock", SETUPS)
def test_a_fork_while_another_thread_holds_a_lock(in_new_process, lock):
    if lock == "compiler":
        pytest.importorskip("llvmlite")
    assert in_new_process(SCRIPT.format(setup=SETUPS[lock])).strip() == "[-1.0, -2.0]"
