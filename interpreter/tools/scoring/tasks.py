"""What a model is for, as far as it and its dataset show, and which class is which."""

import re

from motelite.interpreter.network import Network, entry_of, has_state, model_of
from motelite.interpreter.tools.inputs.columns import plain_name
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, TruthCounts
from motelite.interpreter.tools.scoring.events import is_background
from motelite.interpreter.tools.scoring.outputs import class_count, gives_probabilities
from motelite.interpreter.tools.wiring import last_computation
from motelite.schema.errors import InputError

TASKS = ("classify", "regress", "anomaly")
_NORMAL = re.compile(r"normal|nominal|healthy|good|ok|benign|inliers?|false")
_ABNORMAL = re.compile(r"anomal(y|ies|ous)|abnormal|fault[sy]?|bad|outliers?|true")
_MOSTLY = 0.9  # of the labels; the rest may be damaged
_MOST_BY_CHANCE = 10  # a small classifier may well have as many classes as features
_MOST_NAMED = 12


def classes_of_output(network: Network) -> int:
    """How many classes the first output can tell apart. 0 if it is not a vector."""
    width, op = class_count(network.outputs[0]), last_computation(network, 0)
    if width == 1 and op and op.name == "ARG_MAX":
        return model_of(network).subgraphs[entry_of(network).subgraph].tensors[op.inputs[0]].size
    return width and max(width, 2)


def may_reconstruct(network: Network) -> bool:
    return network.outputs[0].size == network.inputs[0].size > 1


def infer_task(network: Network, truths: TruthCounts, has_labels: bool) -> str:
    """Only where that is plain. A wrong guess would give a figure that looks like an answer."""
    if task := "classify" if has_labels else _plain_task(network, truths):
        return task
    examples = ", ".join(str(each) for each in list(truths.counts)[:4])
    labels = f"of {truths.width} values each" if truths.width > 1 else f"such as {examples}"
    raise InputError(
        f"it is not plain what output {network.outputs[0]} is for, with labels {labels}; "
        "say --task classify, --task regress or --task anomaly"
    )


def _plain_task(network: Network, truths: TruthCounts) -> str | None:
    op, classes = last_computation(network, 0), classes_of_output(network)
    ending, size = op.name if op else None, network.outputs[0].size
    if ending in ("SOFTMAX", "LOG_SOFTMAX", "ARG_MAX") and classes:
        return "classify"
    # How many of the labels are names, names or whole numbers, and 0 or 1.
    numbers, total = truths.numbers, truths.counts.total()
    named = total - numbers.total()
    whole = named + sum(count for number, count in numbers.items() if number % 1 == 0)
    binary, kinds = numbers[0] + numbers[1], len(truths.names) + len(numbers)
    if truths.width > 1:
        if whole >= _MOSTLY * total and truths.width == classes:  # one-hot rows
            return "classify"
        return None if ending == "LOGISTIC" else "regress"  # it may have several classes at once
    leaves_classes_out = binary == total or 2 * kinds <= size or not classes
    if may_reconstruct(network) and size > 2 and leaves_classes_out:
        is_plain = kinds <= 2 and binary + named == total and size > _MOST_BY_CHANCE
        names_normal = any(_NORMAL.fullmatch(plain_name(name)) for name in truths.names)
        return "anomaly" if is_plain or names_normal else None
    if not classes:
        raise InputError(
            f"output {network.outputs[0]} is neither class scores nor a reconstruction, and the "
            "labels are not its values; `motelite run` shows boxes, masks and keypoints"
        )
    if size > 1:
        return "classify" if 2 * whole > total else None
    if 2 * named > total or binary == numbers.total():
        return "classify"
    if binary >= _MOSTLY * total:  # damaged classes, or a quantity that is mostly 0
        return "classify" if gives_probabilities(network) else None
    return "regress" if len(numbers) > 2 or whole < total else None


def named_classes(network: Network, classes: Classes, dataset: Dataset) -> Classes:
    """Without labels, a dataset's names are the classes in sorted order, as Keras takes them."""
    names, count = dataset.truths.names, classes.count
    if classes.labels is not None or not dataset.sorts_names:
        return classes
    numbered = [
        each for each in dataset.truths.counts if isinstance(each, str) and each not in names
    ]
    if dataset.is_folder and names:
        names = sorted([*names, *numbered])
    elif dataset.is_folder:
        _warn_of_keras_order(sorted(numbered), dataset)
    if not names or (
        len(names) != count and 2 * dataset.truths.numbers.total() > dataset.truths.total
    ):
        return classes
    if len(names) != count:
        raise InputError(
            f"the model has {count} classes, and this names {len(names)}: {_some(names)}; "
            "name them by class number, or give --labels"
        )
    if network.outputs[0].size == 1 and has_state(network):  # a wake word's score is for the word
        names.sort(key=lambda name: not is_background(name))
    dataset.notes.append(f"the classes are taken to be {_some(names)}; --labels sets another order")
    return Classes(count, names)


def anomaly_classes(classes: Classes, truths: TruthCounts) -> Classes:
    """Class 0 is the normal one. Every other is a kind of anomaly."""
    names = truths.names
    if classes.labels is not None or 2 * truths.numbers.total() >= truths.counts.total():
        return classes
    normal = [name for name in names if _NORMAL.fullmatch(plain_name(name))]
    if not normal:
        normal = [name for name in names if not _ABNORMAL.fullmatch(plain_name(name))]
    if len(normal) > 1:
        raise InputError(
            f"it is not plain which of {_some(names)} is the normal class; call it `normal`, or "
            "give --labels, with that one first"
        )
    ordered = [*(normal or ["normal"]), *(name for name in names if name not in normal)]
    return Classes(len(ordered), ordered)


def _warn_of_keras_order(names: list[str], dataset: Dataset) -> None:
    if all(map(str.isdecimal, names)) and names != sorted(names, key=int):
        dataset.warnings.append(
            "the folders are taken as class numbers, but Keras sorts them as text: "
            f"{_some(names)}; if the model was trained that way, give --labels in that order"
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + " ..." * (len(names) > _MOST_NAMED)
