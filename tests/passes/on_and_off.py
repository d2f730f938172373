"""Runs a model with a pass and without, which must give the same bytes."""

import numpy as np

import motelite
from motelite.backends import llvm
from tests.support.builder import Graph, Op, Tensor, build, constant
from tests.support.data import random_array

BACKENDS = ["numpy"] if llvm.why_unavailable() else ["numpy", "native"]


def tasks_with(passes, model, arithmetic="litert", backends=BACKENDS):
    """The tasks that `passes` leave, having checked them against no passes."""
    plain = motelite.load(model, arithmetic, backend="numpy").fresh(passes=())
    rng = np.random.RandomState(0)
    feeds = [[random_array(rng, each.type, each.shape) for each in plain.inputs] for _ in "12"]
    expected = [plain.run_arrays(feed) for feed in feeds]
    for backend in backends:
        rewritten = plain.fresh(passes=passes, backend=backend)
        for feed, outputs in zip(feeds, expected, strict=True):
            for actual, wanted in zip(rewritten.run_arrays(feed), outputs, strict=True):
                np.testing.assert_array_equal(actual, wanted, strict=True)
    return [task for task in rewritten.plan.tasks if not task.is_folded]


def ops_covered(tasks):
    return ["+".join(step.op.name for step in task.steps) for task in tasks]


class Ops:
    """Builds a graph of ops, each of which returns its output."""

    def __init__(self, passes):
        self.ops, self._passes = [], passes

    def add(self, name, inputs, shape, options=None):
        self.ops.append(Op(name, inputs, [Tensor(inputs[0].type, tuple(shape))], options))
        return self.ops[-1].outputs[0]

    def neg(self, x):
        return self.add("NEG", [x], x.shape)

    def reshape(self, x, *shape):
        return self.add("RESHAPE", [x, constant(shape)], shape)

    def join(self, *parts, axis=0):
        shape = np.concatenate([np.empty(part.shape) for part in parts], axis).shape
        return self.add("CONCATENATION", parts, shape, {"axis": axis})

    def rows(self, x, start, count):
        shape = (count, *x.shape[1:])
        return self.add("SLICE", [x, constant([start, 0]), constant(shape)], shape)

    def transpose(self, x, *order):
        return self.add("TRANSPOSE", [x, constant(order)], [x.shape[axis] for axis in order])

    def pad(self, x, *margins):
        return self.add("PAD", [x, constant(margins)], np.add(x.shape, np.sum(margins, 1)).tolist())

    def left(self, outputs=None, **arguments):
        model = build(Graph(self.ops, outputs=outputs))
        return ops_covered(tasks_with(self._passes, model, **arguments))
