"""What compressed constants cost TFLM, and where it misreads them.

A TFLM_DECODE writes ordinary tensors in the arena. A constant that the file's metadata compresses
is expanded by the kernel that reads it, if that kernel knows how.
"""

from motelite.interpreter.tools.device.rules import Rule, is_per_channel
from motelite.interpreter.tools.device.sites import OpSite

# The inputs that each reference kernel expands into scratch, in the order that it asks.
_IN_SCRATCH = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), (1, 2)),
    "TRANSPOSE_CONV": (1, 3),
    "ASSIGN_VARIABLE": (1,),
}
_DECODER_POINTERS = 10  # what the largest of TFLM_DECODE's records takes, with its alignment
_WITH_DECODE = "compress the model again with a current TFLM, which adds TFLM_DECODE ops"


def _compressed(site: OpSite) -> list[int]:
    return [position for position, spec in enumerate(site.inputs) if spec.palette_bits]


def expansion_scratch(site: OpSite) -> list[int]:
    concatenates = site.op.name == "CONCATENATION"
    able = range(len(site.inputs)) if concatenates else _IN_SCRATCH.get(site.op.name, ())
    return [site.input(position).nbytes for position in able if site.input(position).palette_bits]


def decoder_tables(site: OpSite, pointer_bytes: int) -> list[int]:
    """A list of decoders, and each one's record. Pruning also keeps a zero point per channel."""
    offsets = (each.quantization.zero_points for each in site.outputs if each.quantization)
    return [
        pointer_bytes * len(site.outputs),
        *(_DECODER_POINTERS * pointer_bytes for _ in site.outputs),
        *(each.size for each in offsets if each.size > 1 and each.any()),
    ]


def _expands_along_inner_axis(site: OpSite) -> bool:
    decoded = site.outputs if site.op.name == "TFLM_DECODE" else ()
    return any(
        spec.quantization and is_per_channel(spec) and 0 < spec.quantization.axis < spec.rank - 1
        for spec in (*decoded, *map(site.input, _compressed(site)))
    )


def unexpanded_by(library: str, ops: str) -> Rule:
    """For the ops whose reference kernels a library replaces."""
    cause = f"has a compressed constant, which {library}'s kernel takes for plain values"
    return Rule(ops, _compressed, cause, _WITH_DECODE)


REFUSALS = (
    Rule(
        "",
        _expands_along_inner_axis,
        "expands only tensors whose channels are on the first axis or the last",
        "leave that tensor uncompressed",
    ),
)
MISTAKES = (
    Rule(
        "",
        lambda site: len(_compressed(site)) > len(expansion_scratch(site)),
        "has a compressed constant, which its kernel takes for plain values",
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
