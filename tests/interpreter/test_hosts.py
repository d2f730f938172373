"""Living in other people's programs: threads, processes, Ctrl-C, odd arrays, long lives."""

import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from tests.golden.cases import _control as models
from tests.interpreter.samples import ROW, digits, running_sum, shift_and_scale
from tests.support.builder import one_op


@pytest.fixture
def pool():
    """Threads that Python switches between as often as it can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as executor:
        yield executor
    sys.setswitchinterval(interval)


def interpreter(model, backend):
    it = motelite.Interpreter(model_content=model, backend=backend)
    it.allocate_tensors()
    return it


def invoke(it, x, y):
    for details, array in zip(it.get_input_details(), (x, y), strict=True):
        it.set_tensor(details["index"], array)
    it.invoke()
    return [it.get_tensor(details["index"]) for details in it.get_output_details()]


def shifted_and_scaled(x, y):
    total = x + np.float32([1, 2, 3])
    return [total * y, total]


def test_threads_share_a_stateless_network(pool, backend):
    net, samples = motelite.load("digits_int8", backend=backend), digits(100)
    assert_array_equal(list(pool.map(net.run, samples)), list(map(net.run, samples)))
    net = motelite.load(models.growing_loop(), backend=backend)
    for count, result in enumerate(pool.map(lambda count: net.run([count], [7]), range(20))):
        assert result[0].tolist() == [7] + [1.5] * count


def test_state_is_refused_to_a_second_thread_while_one_runs():
    entered, leave = threading.Event(), threading.Event()

    class Counter(motelite.Kernel):
        def configure(self, node):
            self.state = [motelite.State(node.output)]
            return node.outputs

        def execute(self, inputs, outputs):
            entered.set()
            leave.wait(60)
            outputs[1] += 1
            outputs[0][...] = outputs[1]

    net = motelite.load(one_op("Count", [], [models.floats()]), kernels={"Count": Counter})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(net.run)
        entered.wait(60)
        for call in (net.run, net.reset, net.save_state):
            with pytest.raises(motelite.UsageError, match="load one copy for each thread"):
                call()
        leave.set()
    assert [first.result(), net.run()] == [1, 2]


def test_threads_that_share_an_interpreter_never_get_mixed_outputs(pool, backend):
    it = interpreter(shift_and_scale(), backend)

    def attempt(number):
        try:
            outputs = invoke(it, ROW * number, ROW + number)
        except motelite.UsageError:
            return False
        assert_array_equal(outputs, shifted_and_scaled(ROW * number, ROW + number))
        return True

    assert any(list(pool.map(attempt, range(500))))


def test_threads_may_take_turns_with_an_interpreter():
    it = interpreter(shift_and_scale(), "numpy")
    with ThreadPoolExecutor(1) as other:
        invoke(it, ROW, ROW)
        other.submit(it.invoke).result()
        other.submit(invoke, it, -ROW, ROW).result()
        for call in (it.invoke, lambda: it.get_tensor(4), it.tensor(4)):
            with pytest.raises(motelite.UsageError, match="another thread has overwritten"):
                call()
        assert_array_equal(invoke(it, ROW, -ROW), shifted_and_scaled(ROW, -ROW))


def test_threads_share_a_signature_runner(pool, backend):
    runner = interpreter(shift_and_scale(), backend).get_signature_runner()
    values = [np.full((number % 3, 3), number, np.float32) for number in range(100)]
    results = pool.map(lambda value: runner(value=value, factor=ROW), values)
    for value, result in zip(values, results, strict=True):
        assert_array_equal(list(result.values()), shifted_and_scaled(value, ROW))


@pytest.mark.parametrize("method", ["spawn"] if sys.platform == "win32" else ["spawn", "fork"])
def test_processes_after_threads_have_run(in_new_process, backend, method):
    script = """
        import multiprocessing
        import numpy as np
        import motelite
        from tests.support.builder import Tensor, constant, one_op

        def work(net=None):
            net = net or inherited
            x = np.ones((256, 512), np.float32)
            return int(net.run(x).min()), int(net.run_batch([x, 2 * x]).max())

        if __name__ == "__main__":
            backend, method = sys.argv[1:]
            x, y = (Tensor("float32", (256, 512)) for _ in range(2))
            weights = constant(np.ones((512, 512), np.float32))
            model = one_op("FULLY_CONNECTED", [x, weights], [y], {})
            inherited = motelite.load(model, backend=backend, threads=2)
            results = {work()}
            with multiprocessing.get_context(method).Pool(1) as pool:
                results |= set(pool.map(work, [inherited] + [None] * (method == "fork")))
            print(results | {work()})
    """
    assert in_new_process(script, backend, method).strip() == "{(512, 1024)}"


@pytest.mark.parametrize("work", ["batch", "loop"])
def test_ctrl_c_stops_work_that_would_go_on_and_on(in_new_process, backend, work):
    script = """
        import _thread, signal, threading
        import numpy as np
        import motelite
        from tests.golden.cases import _control as models
        from tests.support.builder import Graph, Op, build, constant

        signal.signal(signal.SIGINT, signal.default_int_handler)
        backend, work = sys.argv[1:]
        if work == "loop":
            limits = motelite.Limits(while_iterations=2**31, work=10**30)
            model = models.repeat(models.floats(1), models.doubled)
            net = motelite.load(model, backend=backend, limits=limits)
            run = lambda count: net.run([min(count**2, 2**31 - 1)], [1])[0]
        else:
            x, wide = models.floats(1, 1), models.floats(1, 2**20)
            halves = constant(np.eye(1, 2**20, dtype=np.float32) * 2)
            ops = [
                models.binary("MUL", x, constant(np.ones((1, 2**20), np.float32)), wide),
                Op("FULLY_CONNECTED", [wide, halves], [models.floats(1, 1)], {}),
            ]
            net = motelite.load(build(Graph(ops)), backend=backend, threads=2)
            run = lambda count: net.run_batch(np.broadcast_to(np.float32(1), (count, 1)))
        try:
            threading.Timer(0.2, _thread.interrupt_main).start()
            run(10**7)
        except KeyboardInterrupt:
            print("stopped, and then", run(1).item())
    """
    assert in_new_process(script, backend, work).strip() == "stopped, and then 2.0"


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    "odd",
    [
        read_only,
        lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
        lambda array: array.astype(">f4"),
        lambda array: np.frombuffer(b"\0" + array.tobytes(), "f4", offset=1).reshape(array.shape),
    ],
    ids=["read-only", "strided", "big-endian", "unaligned"],
)
def test_odd_arrays(odd, backend):
    net, expected = motelite.load(shift_and_scale(), backend=backend), shifted_and_scaled(ROW, -ROW)
    for call in (net.run, net.predict, net.run_batch):
        assert_array_equal(call(odd(ROW), odd(-ROW)), expected, strict=True)
    it = interpreter(shift_and_scale(), backend)
    assert_array_equal(invoke(it, odd(ROW), odd(-ROW)), expected, strict=True)


def test_returned_arrays_are_never_overwritten(backend):
    net = motelite.load(running_sum(), backend=backend)
    kept = [net.run(ROW), *net.trace(ROW).values(), *net.save_state().values(), net.run_batch(ROW)]
    it = interpreter(shift_and_scale(), backend)
    kept += invoke(it, ROW, ROW)
    copies = [array.copy() for array in kept]
    net.run(-ROW), net.run_batch(-ROW), net.reset(), invoke(it, -ROW, -ROW)
    for array, copy in zip(kept, copies, strict=True):
        assert_array_equal(array, copy)


def test_dropped_models_leave_nothing_behind(backend):
    model = models.accumulator()

    def held_after(count):
        for _ in range(count):
            motelite.load(model, backend=backend).run(ROW[0])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(1)
    tracemalloc.start()
    try:
        settled = held_after(10)
        assert held_after(40) - settled < 20_000
    finally:
        tracemalloc.stop()
