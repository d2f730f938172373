"""Folds a TRANSPOSE, a slice or another strided copy into an adjacent copy."""

from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.passes.readers import fold_into_readers, reading
from motelite.interpreter.passes.views import gathered, read_through, simplified
from motelite.interpreter.task import Task
from motelite.kernels.common.copy import Copy, Move


def fold_transposes(tasks: Sequence[Task]) -> list[Task]:
    return fold_into_readers(tasks, _absorb)


def _absorb(first: Task, second: Task) -> Task | None:
    output = first.outputs[0].spec
    if type(first.params) is not Copy or not output.size:
        return None
    gather = gathered(first.params, output.size)
    same_type = gather and first.inputs[gather.source].spec.type == output.type
    if gather and same_type and type(second.params) is Copy:
        return _copy_from_source(first, gather, second, second.params)
    return _written_in_new_order(first, first.params, second)


def _copy_from_source(first: Task, gather: Move, second: Task, copy: Copy) -> Task | None:
    middle, moves = first.outputs[0], []
    for move in copy.moves:
        reads_middle = (second.inputs + second.outputs)[move.source] is middle
        if (moved := read_through(move, gather.read) if reads_middle else move) is None:
            return None
        moves.append(moved)
    if not any(second.inputs[move.source : move.source + 1] == (middle,) for move in moves):
        return None
    second = reading(second, middle, first.inputs[gather.source])
    return replace(second, params=replace(copy, moves=tuple(moves)))


def _written_in_new_order(first: Task, copy: Copy, second: Task) -> Task | None:
    """If the second copy only permutes the first's output, the first can write it permuted."""
    middle = first.outputs[0]
    reorder = gathered(second.params, middle.spec.size) if len(second.outputs) == 1 else None
    if reorder is None or second.inputs[reorder.source : reorder.source + 1] != (middle,):
        return None
    undo = gathered(Copy((Move(reorder.write, reorder.read),)), middle.spec.size)
    target = second.outputs[0].spec
    if undo is None or (target.size, target.type) != (middle.spec.size, middle.spec.type):
        return None
    moves = []
    for move in copy.moves:
        backwards = read_through(Move(move.write, move.read), undo.read)
        if backwards is None or move.source >= len(first.inputs):
            return None
        moves.append(simplified(Move(backwards.write, backwards.read, move.source)))
    return replace(first, params=replace(copy, moves=tuple(moves)), outputs=second.outputs)
