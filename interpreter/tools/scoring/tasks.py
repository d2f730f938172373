"""Finds the task, the output to score and the order of the classes. Any doubt is a refusal."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.columns import normalized_name
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, LabelCounts
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.scoring.events import is_background
from motelite.interpreter.tools.scoring.outputs import class_count, last_op
from motelite.interpreter.tools.wiring import last_computation
from motelite.schema.errors import InputError

Labels = str | os.PathLike[str] | Sequence[str] | None
_CLASSIFIER_OPS = ("SOFTMAX", "LOG_SOFTMAX", "ARG_MAX")
_NORMAL = re.compile(r"normal|nominal|healthy|good|ok|benign|inliers?|false")
_MOSTLY = 0.9  # The rest of the labels may be damaged.
_MAX_BY_CHANCE = 10  # A small classifier may well have as many classes as features.
_MAX_NAMED = 12


@dataclass(frozen=True)
class Task:
    name: str
    dataset: Dataset
    classes: Classes
    output: str | None
    threshold: float | None
    is_order_assumed: bool = False  # Only the dataset's sorted names say which class is which.


def named_outputs(network: Network, output: str) -> list[int]:
    """The positions of the outputs that --output-tensor names."""
    known = {str(at): at for at in range(len(network.outputs))} | {**network.entry.output_positions}
    names = [output] if output in known else [name.strip() for name in output.split(",")]
    if not set(names) <= set(known):
        raise InputError(f"the model has no output {output!r}; give {output_flags(network)}")
    return [known[name] for name in names]


def output_flags(network: Network) -> str:
    names = network.entry.output_positions
    return " or ".join(f"--output-tensor {shlex.quote(name)}" for name in names)


def find_output(network: Network, output: str | None) -> int | None:
    """The output that is named, or the only one, or the only one that holds probabilities."""
    found = named_outputs(network, output) if output else list(range(len(network.outputs)))
    if len(found) > 1:
        found = [at for at in found if last_op(network, at) in (*_CLASSIFIER_OPS, "LOGISTIC")]
    return found[0] if len(found) == 1 else None


def scored_output(network: Network, output: str | None) -> int:
    if (position := find_output(network, output)) is None:
        raise InputError(f"say which output holds the scores: {output_flags(network)}")
    return position


def classes_of_output(network: Network, position: int) -> int:
    """How many classes an output can tell apart. It is 0 if the output is not a vector."""
    width, op = class_count(network.outputs[position]), last_computation(network, position)
    if width == 1 and op and op.name == "ARG_MAX":
        return network.subgraph.tensors[op.inputs[0]].size
    return width and max(width, 2)


def may_reconstruct(network: Network, position: int) -> bool:
    return network.outputs[position].size == network.inputs[0].size > 1


def stated_classes(
    network: Network, labels: Labels, task: str | None = None, output: str | None = None
) -> Classes:
    """The classes that the model has if it is a classifier, as it or the user names them."""
    if not network.inputs or not network.outputs:
        raise InputError(f"{network.entry.source}: it needs inputs and outputs to be scored")
    if task == "regress" and labels is not None:
        raise InputError("--labels names classes, and a regression has none")
    position = (find_output if labels is None else scored_output)(network, output)
    if task == "anomaly":  # The output's own classes are not the dataset's.
        position = None
    count = 2 if position is None else classes_of_output(network, position) or 2
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels, count, network.settings.limits)
    elif labels is None and position is not None:
        labels = embedded_labels(network, position, count)
    if labels is not None and len(labels) != count:
        raise InputError(f"there are {len(labels)} labels, but the model has {count} classes")
    return Classes(count, None if labels is None else list(map(str, labels)))


def find_task(
    network: Network,
    dataset: Dataset,
    classes: Classes,
    name: str | None = None,
    output: str | None = None,
    threshold: float | None = None,
) -> Task:
    name = name or ("classify" if classes.labels else _task_name(network, dataset.labels, output))
    if name == "regress" and threshold is not None:
        raise InputError("--threshold is not for a regression; --task names another task")
    if name == "anomaly":
        classes = _anomaly_classes(Classes(2, classes.labels), dataset.labels)
    elif name == "classify" and classes.labels is None:
        size = network.outputs[scored_output(network, output)].size
        if names := _sorted_names(dataset, classes.count):
            # A wake-word model has one output, the keyword's probability. So noise is class 0.
            if size == 1 and network.has_state:
                names.sort(key=lambda name: not is_background(name))
            return Task(name, dataset, Classes(len(names), names), output, threshold, True)
    return Task(name, dataset, classes, output, threshold)


def labels_flag(names: Sequence[str]) -> str:
    if any("," in name for name in names):
        return "--labels FILE"
    return f"--labels{'=' if names[0].startswith('-') else ' '}{shlex.quote(','.join(names))}"


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + (" ..." if len(names) > _MAX_NAMED else "")


def _task_name(network: Network, labels: LabelCounts, output: str | None) -> str:
    numbers, total = labels.numbers, labels.counts.total()
    named = total - numbers.total()
    are_whole = named + sum(n for each, n in numbers.items() if each % 1 == 0) >= _MOSTLY * total
    are_binary = named + numbers[0] + numbers[1] == total
    if find_output(network, output) is None and not are_whole:
        return "regress"
    position = scored_output(network, output)
    spec, op = network.outputs[position], last_op(network, position)
    classes, distinct = classes_of_output(network, position), len(labels.names) + len(numbers)
    if classes and op in _CLASSIFIER_OPS:
        return "classify"
    if labels.width > 1:
        if are_whole and labels.width == classes:  # The rows are one-hot.
            return "classify"
        if labels.is_binary:
            raise InputError(
                "its samples have several classes at once, which eval cannot score; "
                "if the labels are values, say --task regress"
            )
        if op != "LOGISTIC":
            return "regress"
    elif may_reconstruct(network, position) and spec.size > 2 and 2 * distinct <= spec.size:
        has_normal = any(_NORMAL.fullmatch(normalized_name(name)) for name in labels.names)
        if has_normal or (distinct <= 2 and are_binary and spec.size > _MAX_BY_CHANCE):
            return "anomaly"
    elif not classes:
        raise InputError(
            f"output {spec} is neither class scores nor a reconstruction, and the labels are not "
            "its values; `motelite run` shows boxes, masks and keypoints"
        )
    elif are_whole if spec.size > 1 else named + numbers[0] + numbers[1] >= _MOSTLY * total:
        if spec.size > 1 or are_binary or op == "LOGISTIC":
            return "classify"
    elif spec.size == 1 and (distinct > 2 or not are_whole):
        return "regress"
    examples = ", ".join(str(each) for each in list(labels.counts)[:4])
    described = f"of {labels.width} values each" if labels.width > 1 else f"such as {examples}"
    raise InputError(
        f"it is not clear what output {spec} is for, with labels {described}; "
        "say --task classify, --task regress or --task anomaly"
    )


def _sorted_names(dataset: Dataset, count: int) -> list[str] | None:
    """The dataset's class names in sorted order, as Keras takes them. None if it has numbers."""
    labels = dataset.labels
    names = labels.names
    if dataset.kind == "folder":
        folders = sorted(map(str, labels.counts))
        if not names and folders != sorted(folders, key=lambda name: (len(name), name)):
            raise InputError(
                "its folders may be class numbers, or names that Keras sorts as text; give "
                f"{labels_flag(sorted(folders, key=len))} or {labels_flag(folders)}"
            )
        # Folders 1 to N are names, as a class number would start at 0.
        is_from_one = len(folders) == count and 0 not in labels.numbers
        names = folders if names or is_from_one else []
    elif not names and count in labels.numbers and 0 not in labels.numbers:
        from_one = labels_flag([str(number + 1) for number in range(count)])
        raise InputError(f"its classes seem to be counted from 1; if so, give {from_one}")
    if not names or (len(names) != count and 2 * labels.numbers.total() > labels.total):
        return None
    if len(names) != count:
        raise InputError(
            f"the model has {count} classes, and this names {len(names)}: {first_few(names)}; "
            "name them by class number, or give --labels"
        )
    return names


def _anomaly_classes(classes: Classes, labels: LabelCounts) -> Classes:
    """Class 0 is the normal one. Every other is a kind of anomaly."""
    if classes.labels is not None or 2 * labels.numbers.total() >= labels.counts.total():
        return classes
    normal = [name for name in labels.names if _NORMAL.fullmatch(normalized_name(name))]
    if len(normal) != 1:
        raise InputError(
            f"it is not clear which of {first_few(labels.names)} is the normal class; call it "
            "`normal`, or give --labels with that one first"
        )
    ordered = [*normal, *(name for name in labels.names if name not in normal)]
    return Classes(len(ordered), ordered)
