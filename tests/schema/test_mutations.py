"""Damaged bytes give a result or one of our errors. Any other exception fails these tests."""

import random
from collections import Counter

import pytest

from motelite.schema import metadata
from motelite.schema.errors import LimitError, ModelError
from motelite.schema.files import open_model
from motelite.schema.writer import with_metadata
from tests.schema.samples import (
    add_with_trailing_constant,
    fully_connected,
    many_features,
    task_metadata,
    with_zip,
    xxd,
)

CASES = 300
FRAGMENTS = (
    *(b"\0", b"\xff", b"\x01", b"\x04", b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f"),
    *(b"/*", b"//", b'"', b"'", b"\\", b"{", b"}", b";", b"[", b"(", b"="),
)
SEEDS = {
    "features": many_features(),
    "trailing constant": add_with_trailing_constant(400),
    "metadata": with_zip(
        fully_connected(metadata={"TFLITE_METADATA": task_metadata()}), {"labels.txt": b"a\n" * 20}
    ),
    "C source": xxd(add_with_trailing_constant(400)).encode(),
}


def mutated(rng, content):
    damaged = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        fragment = rng.choice((rng.choice(FRAGMENTS), rng.randbytes(1)))
        start = rng.randrange(len(content))
        damaged[start : start + len(fragment)] = fragment
    return bytes(damaged[: rng.randrange(len(content))] if rng.random() < 0.05 else damaged)


def outcome(content):
    try:
        model = open_model(content)
        metadata.attached_files(model)
        metadata.input_normalization(model, 0)
        metadata.input_sample_rate(model, 1)
        metadata.output_label_file(model, 0)
        with_metadata(model, "key", b"value")
    except (ModelError, LimitError) as error:
        assert str(error).startswith("model: ") and "\n" not in str(error)
        return "refused"
    return "read"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.filterwarnings("ignore:.*its length is declared")
def test_mutations(seed):
    assert outcome(SEEDS[seed]) == "read"
    rng = random.Random(seed)
    outcomes = Counter(outcome(mutated(rng, SEEDS[seed])) for _ in range(CASES))
    assert outcomes["read"] and outcomes["refused"]
