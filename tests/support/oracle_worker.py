"""The process behind `oracles.run`: pickled requests on stdin, pickled results on stdout.

It runs the runtimes with the code of `motelite verify`, but forks for each request. That is
quicker for thousands of models, and keeps a corrupted heap from reaching the next one.
"""

import importlib
import os
import pickle
import resource
import signal
import sys
import tempfile
import traceback

from motelite.interpreter.tools.golden.child import open_runtime
from motelite.interpreter.tools.golden.runtimes import MODULES
from tests.support.oracles import Result
from tests.support.outline import layer_indices, output_count

LITERT, TFLM, *_ = MODULES


def run_feeds(runtime, model, feeds, keep_layers):
    module = TFLM if runtime == "tflm" else LITERT
    interpreter = open_runtime(keep_layers, module, runtime, model, output_count(model), None)
    layers = layer_indices(model) if keep_layers else []
    result = Result()
    for feed in feeds:
        result.outputs.append(interpreter.run(feed))
        result.layers.append({index: interpreter.tensor(index) for index in layers})
    return result


def answer_and_exit(request, timeout, answer, log):
    for descriptor in (1, 2):
        os.dup2(log.fileno(), descriptor)
    signal.alarm(timeout)
    try:
        pickle.dump(run_feeds(*request), answer)
        answer.flush()
        os._exit(0)
    finally:
        os.write(2, "".join(traceback.format_exception_only(sys.exception())).encode())
        os._exit(1)


def run_in_fork(timeout, request):
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as log:
        child = os.fork()
        if child == 0:
            answer_and_exit(request, timeout, answer, log)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        answer.seek(0)
        log.seek(0)
        if status == 0:
            return pickle.load(answer)
        ending = f"killed by {signal.Signals(-status).name}" if status < 0 else ""
        return Result(refusal=" ".join(f"{log.read().decode(errors='replace')} {ending}".split()))


def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for module in (LITERT, TFLM):
        importlib.import_module(module)
    while sys.stdin.buffer.peek(1):
        pickle.dump(run_in_fork(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
