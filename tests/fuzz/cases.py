"""One case, from its seed and number."""

import io
import random
import zipfile

import numpy as np

import motelite
from motelite.interpreter.tools import InputOptions, read_inputs
from motelite.interpreter.tools.debugging.compare.differences import difference_from
from motelite.interpreter.tools.debugging.compare.saved import read_saved
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.debugging.trace import write_trace
from motelite.interpreter.tools.inputs.labels import read_labels
from tests.fuzz import corpus, user_files
from tests.fuzz.damage import BINARY, TEXT, damaged
from tests.fuzz.edits import edited
from tests.fuzz.exercise import LIMITS, exercise, may_refuse
from tests.fuzz.networks import random_network
from tests.schema.samples import xxd

_SHARES = {
    "edited parts": 70,
    "damaged bytes": 20,
    "networks": 3,
    "C arrays": 4,
    "dumps": 6,
    "logs": 8,
    "inputs": 12,
}


def run_case(seed, number, folder):
    """Returns the case's kind and outcome. Its file is first put in the empty `folder`."""
    chance = random.Random(f"{seed} {number}")
    (kind,) = chance.choices(list(_SHARES), list(_SHARES.values()))
    golden, model = corpus.pick(chance)
    if kind in _READERS:
        return kind, _read_beside_model(_READERS[kind], chance, golden, folder)
    if kind == "edited parts":
        content = edited(chance, model)
    elif kind == "networks":
        content = random_network(chance)
    elif kind == "damaged bytes":
        content = damaged(chance, golden.model, BINARY)
    else:
        content = damaged(chance, _c_source(chance, golden.model), TEXT)
    (folder / "model.tflite").write_bytes(content)
    return kind, exercise(content, golden.feeds[0], chance, folder)


def _c_source(chance, content):
    escapes = "".join(f"\\x{byte:02x}" for byte in content)
    forms = (
        xxd(content),
        f'/* A model. */\n#include "a.h"\nalignas(8) const char model[] = "{escapes}";',
        "template <class T> void f(T& t) { t.g(); }\nchar a[2][1] = {{1}, {2}};" + xxd(content),
        ", ".join(map(str, content)),
    )
    return chance.choice(forms).encode(chance.choice(("ascii", "ascii", "ascii", "utf-16")))


def _read_beside_model(read, chance, golden, folder):
    with may_refuse() as running:
        network = motelite.load(golden.model, backend="numpy", limits=LIMITS)
        recording = record(Run(network, golden.feeds[0]))
    if running.refused:
        return "refused at configure"
    with may_refuse() as reading:
        read(chance, recording, folder)
    return "refused by the reader" if reading.refused else "read"


def _read_dump(chance, recording, folder):
    saved = read_saved(_damaged_dump(chance, recording, folder), recording.run.network)
    saved.inputs()
    saved.values(recording)


def _read_log(chance, recording, folder):
    path = folder / "board.log"
    path.write_bytes(user_files.log(chance, recording.values))
    saved = read_saved(path, recording.run.network)
    saved.inputs()
    for tensor, theirs in saved.values(recording).items():
        difference_from(theirs, recording.values[tensor], 0)


def _read_input(chance, recording, folder):
    network = recording.run.network
    if not network.inputs or chance.random() < 0.15:
        path = folder / chance.choice(("labels.txt", "labels.json"))
        path.write_bytes(user_files.labels(chance))
        assert len(read_labels(path, 3)) == 3
        return
    ending, content = user_files.input_file(chance, recording.run.arrays[0])
    (folder / f"input{ending}").write_bytes(content)
    files = [folder / f"input{ending}", *["random"] * (len(network.inputs) - 1)]
    given = read_inputs(network, files, InputOptions(raw=chance.random() < 0.5))[0]
    assert given.array.dtype == network.inputs[0].dtype


_READERS = {"dumps": _read_dump, "logs": _read_log, "inputs": _read_input}


def _damaged_dump(chance, recording, folder):
    tensor, value = chance.choice(list(recording.values.items()))
    path = folder / f"t{tensor}.{chance.choice(('txt', 'csv', 'hex', 'bin', 'npy', 'npz'))}"
    if path.suffix == ".npz":
        write_trace(recording, path)
        if chance.random() < 0.5:
            path.write_bytes(_with_damaged_member(chance, path))
            return path
    elif path.suffix == ".npy":
        np.save(path, value)
    else:
        forms = {".bin": value.tobytes(), ".hex": value.tobytes().hex(" ").encode()}
        path.write_bytes(forms.get(path.suffix, str(value.tolist()).encode()))
    path.write_bytes(damaged(chance, path.read_bytes(), chance.choice((TEXT, BINARY))))
    return path


def _with_damaged_member(chance, path):
    """The archive itself stays sound, so that its checksums do not hide the damage."""
    content = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(content, "w") as new:
        chosen = chance.choice(old.namelist())
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, damaged(chance, member, BINARY) if name == chosen else member)
    return content.getvalue()
