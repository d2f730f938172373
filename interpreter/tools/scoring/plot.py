"""The confusion matrix as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.scoring.results import Evaluation
from motelite.interpreter.tools.writing.pictures import drawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED_CLASSES = 40
_LONGEST_NAME = 24


def draw_confusion(figure: "Figure", result: Evaluation) -> None:
    """Fill an empty figure, and size it for the number of classes."""
    seen = result.classes_seen
    counts = result.confusion[np.ix_(seen, seen)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = 4 + 0.25 * min(len(seen), _MOST_NAMED_CLASSES)
    figure.set_size_inches(side + 1, side)
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    axes.set_title(f"accuracy {result.accuracy:.2%} on {result.evaluated:,} samples")
    shading = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(shading, label="share of the true class", shrink=0.8)
    named = range(0, len(seen), -(-len(seen) // _MOST_NAMED_CLASSES))
    names = [drawable(result.name_of(seen[at]))[:_LONGEST_NAME] for at in named]
    axes.set_xticks(named, names, rotation=90 * (max(map(len, names)) > 2), parse_math=False)
    axes.set_yticks(named, names, parse_math=False)
    for row, column in np.argwhere(counts) if len(named) == len(seen) else ():
        color = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color, size=8)
