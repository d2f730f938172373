"""The process behind `oracles.run`: pickled requests on stdin, pickled results on stdout.

It imports the runtimes once and forks for each request, so neither a crash nor a corrupted heap
reaches the next model.
"""

import os
import pickle
import resource
import signal
import sys
import tempfile
import traceback

import numpy as np
from ai_edge_litert import interpreter as litert
from tflite_micro.python.tflite_micro import runtime as tflm

from tests.support.oracles import Result
from tests.support.outline import layer_indices, output_count

TFLM_ARENA_BYTES = 256 << 20
RESOLVERS = {
    "litert": litert.OpResolverType.BUILTIN_REF,
    "xnnpack": litert.OpResolverType.AUTO,
    "optimized": litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
}


class LiteRt:
    def __init__(self, model, keep_layers, resolver):
        self.interpreter = litert.Interpreter(
            model_content=model,
            experimental_op_resolver_type=resolver,
            experimental_preserve_all_tensors=keep_layers,
        )
        self.interpreter.allocate_tensors()
        self.tensor = self.interpreter.get_tensor

    def run(self, feed):
        inputs = list(zip(self.interpreter.get_input_details(), feed, strict=True))
        resized = [(each, array) for each, array in inputs if tuple(each["shape"]) != array.shape]
        for details, array in resized:
            self.interpreter.resize_tensor_input(details["index"], array.shape)
        if resized:
            self.interpreter.allocate_tensors()
        for details, array in inputs:
            self.interpreter.set_tensor(details["index"], array)
        self.interpreter.invoke()
        return [self.tensor(each["index"]) for each in self.interpreter.get_output_details()]


class Tflm:
    def __init__(self, model, keep_layers):
        configs = tflm.InterpreterConfig
        config = configs.kPreserveAllTensors if keep_layers else configs.kAllocationRecording
        self.interpreter = tflm.Interpreter.from_bytes(
            model, arena_size=TFLM_ARENA_BYTES, intrepreter_config=config
        )
        self.output_count = output_count(model)

    def run(self, feed):
        for position, array in enumerate(feed):
            self.interpreter.set_input(array, position)
        self.interpreter.invoke()
        return [np.array(self.interpreter.get_output(n)) for n in range(self.output_count)]

    def tensor(self, index):
        return np.array(self.interpreter.GetTensor(index, 0)["tensor_data"])


def run_feeds(runtime, model, feeds, keep_layers):
    if runtime == "tflm":
        interpreter = Tflm(model, keep_layers)
    else:
        interpreter = LiteRt(model, keep_layers, RESOLVERS[runtime])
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
    while sys.stdin.buffer.peek(1):
        pickle.dump(run_in_fork(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
