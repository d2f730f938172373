"""What compressed constants cost TFLM, and where it misreads them.

A TFLM_DECODE writes ordinary tensors in the arena. A constant that the file's metadata compresses
is expanded by the kernel that reads it, if that kernel knows how.
"""

from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import Rule, is_per_channel

# The inputs that each reference kernel expands into scratch, in the order that it asks.
_IN_SCRATCH = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), (1, 2)),
    "TRANSPOSE_CONV": (1, 3),
    "ASSIGN_VARIABLE": (1,),
}
_DECODER_POINTERS = 10  # The size of the largest DecodeState, in pointers, with its alignment.
_WITH_DECODE = "compress the model again with a current TFLM, which adds TFLM_DECODE ops"


def _compressed(op: DeclaredOp) -> list[int]:
    return [at for at in range(len(op.op.inputs)) if op.input(at).palette_bits]


def expansion_scratch(op: DeclaredOp) -> list[int]:
    concatenates = op.name == "CONCATENATION"
    able = range(len(op.op.inputs)) if concatenates else _IN_SCRATCH.get(op.name, ())
    return [op.input(position).nbytes for position in able if op.input(position).palette_bits]


def decoder_tables(op: DeclaredOp, pointer_bytes: int) -> list[int]:
    """A list of DecodeStates, and each of them. Pruning also keeps a zero point per channel."""
    offsets = (each.quantization.zero_points for each in op.outputs if each.quantization)
    return [
        pointer_bytes * len(op.outputs),
        *(_DECODER_POINTERS * pointer_bytes for _ in op.outputs),
        *(each.size for each in offsets if each.size > 1 and each.any()),
    ]


def _expands_along_inner_axis(op: DeclaredOp) -> bool:
    decoded = op.outputs if op.name == "TFLM_DECODE" else ()
    return any(
        spec.quantization and is_per_channel(spec) and 0 < spec.quantization.axis < spec.rank - 1
        for spec in (*decoded, *map(op.input, _compressed(op)))
    )


def unexpanded_by(library: str, ops: str) -> Rule:
    """For the ops whose reference kernels a library replaces."""
    cause = f"has a compressed constant, which {library}'s kernel reads as uncompressed"
    return Rule(ops, _compressed, cause, _WITH_DECODE)


ERRORS = (
    Rule(
        "",
        _expands_along_inner_axis,
        "expands only tensors whose channels are on the first axis or the last",
        "leave that tensor uncompressed",
    ),
)
BUGS = (
    Rule(
        "",
        lambda op: len(_compressed(op)) > len(expansion_scratch(op)),
        "has a compressed constant, which its kernel reads as uncompressed",
        _WITH_DECODE,
    ),
)
NOTES = (
    Rule(
        "",
        _compressed,
        "has a compressed constant, which only a build with USE_TFLM_COMPRESSION reads correctly",
        f"define that, or {_WITH_DECODE}",
    ),
)
