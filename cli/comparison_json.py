"""The `--json` result of `motelite compare`."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from motelite.cli.printing import print_json
from motelite.interpreter.tools.debugging.compare.differences import Difference
from motelite.interpreter.tools.debugging.compare.layers import Finding
from motelite.interpreter.tools.debugging.loss.tally import LayerError
from motelite.interpreter.tools.debugging.recording import Activation


def print_comparison(
    args: argparse.Namespace, results: Sequence[Finding | LayerError], **more: object
) -> None:
    tensors = [as_data(result) for result in results]
    first = next((each for each in tensors if each["difference"]), None)
    sides = {"arithmetic": args.arithmetic, "against": args.against}
    print_json(
        {**sides, "equal": first is None, "first_difference": first, "tensors": tensors, **more}
    )


def as_data(result: Finding | LayerError) -> dict[str, Any]:
    data = result.activation.identity()
    for name, value in vars(result).items():
        if isinstance(value, Difference):
            data[name] = asdict(value)
        elif name != "activation":
            data[name] = value.identity() if isinstance(value, Activation) else value
    return data
