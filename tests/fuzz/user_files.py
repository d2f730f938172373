"""The files around a model, as people save them, and then damaged: logs, inputs and labels."""

import struct
import zlib

import numpy as np

from tests.fuzz.damage import BINARY, TEXT, damaged

_PREFIXES = (
    "",
    "",
    "09:15:02.120 -> ",
    "\x1b[0;32mI (90) app: ",
    "[00:00:01.2,3] <inf> a: ",
    "00> ",
)
_LABELS = (
    "cat\ndog\nbée\n",
    "id;name\n0;cat\n1;dog\n2;bee\n",
    "labels = {0: 'cat', 1: 'dog', 2: 'bee'}",
    'const char* labels[] = {"cat", "dog", "bee"};',
    '{"0": ["n1", "cat"], "1": ["n2", "dog"], "2": ["n3", "bee"]}',
    '{"id2label": {"0": "cat", "1": "dog", "2": "bee"}}',
)
_MOST_VALUES = 300  # of a tensor in a log, which keeps a case quick


def log(chance, tensors):
    lines = ["boot: 1"]
    for tensor, value in list(tensors.items())[:4]:
        part = value.ravel()[: chance.choice((3, _MOST_VALUES, _MOST_VALUES))]
        lines += [f"tensor {tensor}:", *_printed(chance, part).split("\n")]
    prefix = chance.choice(_PREFIXES)
    return _saved(chance, "".join(f"{prefix}{line}\n" for line in [*lines, "done in 3 ms"]))


def _printed(chance, flat):
    listed, content = flat.tolist(), flat.tobytes()
    shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in content[:16])
    forms = (
        " ".join(map(str, listed)),
        "\n".join(f"{at},{value}" for at, value in enumerate(listed)),
        "\n".join(f"y[{at}] = {value}*2^0" for at, value in enumerate(listed)),
        ", ".join(f"{value / 8:.2f}" for value in listed),
        f"00000000: {content[:16].hex(' ', -2)}  {shown}",
        f"$1 = {{{', '.join(map(str, listed[2:]))}, 0 <repeats 2 times>}}",
        '$2 = "' + "".join(f"\\{byte:03o}" for byte in content) + '"',
        f"crc32 {zlib.crc32(content):08x}",
    )
    return chance.choice(forms)


def input_file(chance, array):
    """Its name's ending, and its content."""
    listed = list(map(str, array.ravel().tolist()))
    if chance.random() < 0.15:
        return ".wav", damaged(chance, _wav(chance, array.size), BINARY)
    rows = [listed[at : at + 5] for at in range(0, len(listed), 5)]
    forms = (
        (".h", f"const {array.dtype}_t x[{array.size}] = {{{', '.join(listed)}}};"),
        (".txt", ", ".join(f"{byte:#04x}" for byte in array.tobytes())),
        (".txt", ", ".join(["0x102030"] * (array.size // chance.choice((1, 3))))),
        (".hex", array.tobytes().hex("\n")),
        (".csv", "title\n" + "\n".join(map(chance.choice(",; ").join, rows))),
        (".txt", np.array2string(array, threshold=array.size)),
        (".json", str(array.tolist())),
    )
    ending, text = chance.choice(forms)
    return ending, _saved(chance, text)


def _wav(chance, samples):
    rate, size = chance.choice((8000, 16000, 44100)), 2 * samples
    form = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    length = struct.pack("<I", chance.choice((0, size)))
    return b"RIFF" + length + b"WAVEfmt " + form + b"data" + length + chance.randbytes(size)


def labels(chance):
    return _saved(chance, chance.choice(_LABELS))


def _saved(chance, text):
    content = text.encode(chance.choice(("utf-8", "utf-8", "utf-8", "utf-16", "cp1252")))
    return damaged(chance, content, TEXT) if chance.random() < 0.9 else content
