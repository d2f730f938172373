"""Models for the tests of `inspect` and `arena`."""

import itertools

import numpy as np

from tests.support.builder import Graph, Op, Tensor, build, constant


def floats(*shape, **fields):
    return Tensor("float32", shape, **fields)


def chain(*sizes, name=None, **fields):
    """Dense layers through vectors of these sizes."""
    tensors = [floats(1, size, name=name) for size in sizes]
    ops = [_dense(*pair) for pair in itertools.pairwise(tensors)]
    return build(Graph(ops), **fields)


def wasteful_chain(**fields):
    """Largest-first takes 512 bytes for it, although at most 384 are ever alive."""
    return chain(48, 32, 32, 64, 4, **fields)


def offline_plan(*offsets):
    words = np.array([1, 1, len(offsets), *offsets], "<i4")
    return {"OfflineMemoryAllocation": words.tobytes()}


def _dense(source, result):
    count = result.shape[1] * source.shape[1]
    weights = np.cos(np.arange(count, dtype=np.float32)).reshape(result.shape[1], -1)
    return Op("FULLY_CONNECTED", [source, constant(weights), None], [result], {})


def _random_op(rng, tensors):
    source, other = (tensors[-1 - min(rng.geometric(0.35) - 1, len(tensors) - 1)] for _ in "ab")
    width = source.shape[1]
    choices = [
        _dense(source, floats(1, rng.randint(1, 60))),
        Op("CONCATENATION", [source, other], [floats(1, width + other.shape[1])], {"axis": 1}),
        Op("ADD_N", [source] * rng.randint(2, 9), [floats(1, width)], {}),
        Op("MEAN", [source, constant([1])], [floats(1, 1)], {"keep_dims": True}),
    ]
    return choices[rng.choice(4, p=[0.55, 0.15, 0.2, 0.1])]


def random_graph(rng):
    """Branching ops, some with scratch, and a tensor that nothing uses."""
    tensors = [floats(1, rng.randint(1, 60)) for _ in range(rng.randint(1, 3))]
    inputs, ops = list(tensors), []
    for _ in range(rng.randint(2, 25)):
        ops.append(_random_op(rng, tensors))
        tensors += ops[-1].outputs
    graph = Graph(ops, inputs, list(dict.fromkeys([tensors[-1], ops[len(ops) // 2].outputs[0]])))
    graph.tensors += [floats(rng.randint(1, 200)) for _ in range(rng.randint(3))]
    rng.shuffle(graph.tensors)
    return build(graph)


def branches(op_name="SIN", size=8):
    """An IF, whose second branch has the op, while another tensor has to stay alive."""
    condition, x, y, z = Tensor("bool", (1,)), floats(8), floats(8), floats(8)
    options = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    main = Graph([Op("IF", [condition, x], [y], options), Op("ADD", [x, y], [z], {})])
    return build(
        main, *(Graph([Op(name, [floats(size)], [floats(size)])]) for name in ("COS", op_name))
    )


def stateful():
    """Two resource variables, one of them named by two handles."""
    x, y = floats(3), floats(3)
    first, again, second = (Tensor("resource") for _ in range(3))
    ops = [
        Op("VAR_HANDLE", [], [handle], {"container": "", "shared_name": name})
        for handle, name in ((first, "last"), (again, "last"), (second, "spare"))
    ]
    ops += [Op("ASSIGN_VARIABLE", [handle, x], []) for handle in (first, second)]
    return build(Graph([*ops, Op("READ_VARIABLE", [again], [y])]))


def convolutions(depths=(48, 32, 32, 64, 4)):
    """As `wasteful_chain`, in int8 layers for which optimized kernels want scratch."""
    tensors = [Tensor("int8", (1, 8, 8, depth), 0.5) for depth in depths]
    options = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    ops = []
    for x, y in itertools.pairwise(tensors):
        weights = constant(np.ones((y.shape[3], 1, 1, x.shape[3]), np.int8), 0.01)
        ops.append(Op("CONV_2D", [x, weights, constant([0] * y.shape[3], 0.005)], [y], options))
    return build(Graph(ops))
