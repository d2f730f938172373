"""The arguments that choose a model and how it runs, and the Network that they stand for."""

import argparse
import dataclasses
import os
import warnings
from pathlib import Path

from motelite import models
from motelite.interpreter.cli.argument_types import at_least
from motelite.interpreter.cli.paths import paths_in
from motelite.interpreter.cli.printing import print_warning
from motelite.interpreter.network import (
    Network,
    find_model,
    load,
    model_of,
)
from motelite.interpreter.settings import BACKENDS
from motelite.kernels.arithmetic import ARITHMETICS
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits
from motelite.schema.model import Model

_LIMIT_NAMES = [field.name for field in dataclasses.fields(Limits)]


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    bundled = ", ".join(models.NAMES)
    parser.add_argument(
        "model", metavar="MODEL", help=f"a .tflite or .circle file, FILE.cc[:ARRAY], or {bundled}"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument(
        "--limit",
        type=_limit,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change one of {', '.join(_LIMIT_NAMES)}",
    )


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument(
        "--arithmetic",
        default="litert",
        type=str.lower,
        metavar="litert|tflm",
        help="whose integers to give (default: litert)",
    )
    group.add_argument(
        "--backend", choices=BACKENDS, default="auto", help="auto compiles when that saves time"
    )
    group.add_argument("--threads", type=at_least(1), default=1, metavar="N", help="(default: 1)")
    group.add_argument("--signature", metavar="KEY", help="the entry point, if not the main one")


def limits_of(args: argparse.Namespace) -> Limits:
    return Limits(**dict(args.limit))


def load_model(args: argparse.Namespace) -> Model:
    """MODEL, read but not prepared, so it may have ops that cannot run."""
    return find_model(args.model, limits_of(args))


def load_network(
    args: argparse.Namespace,
    expected_runs: int | None = 1,
    *,
    model: str | None = None,
    arithmetic: str | None = None,
    instruction_set: str | None = None,
) -> Network:
    """MODEL, ready to run; or another `model` or `arithmetic` with the same other settings."""
    network = load(
        model or args.model,
        arithmetic or args.arithmetic,
        backend=args.backend,
        threads=args.threads,
        limits=limits_of(args),
        expected_runs=expected_runs,
        instruction_set=instruction_set,
    )
    if args.signature is not None:
        return network.signature(args.signature)
    if len(keys := network.signatures) > 1:
        message = f"the main subgraph is run; --signature picks one of {', '.join(keys)}"
        warnings.warn(message, stacklevel=1)
    return network


def other_arithmetic(args: argparse.Namespace) -> str | None:
    """The arithmetic that --against names, or None if it names a file or a model."""
    name: str = args.against.lower()
    if name == args.arithmetic:
        raise InputError(f"both sides would be {name}; change --against or --arithmetic")
    if name in ARITHMETICS:
        if os.path.exists(args.against):
            print_warning(f"this is the arithmetic; for the path, say ./{args.against}")
        return name
    # With an ending it is surely meant as a file, whose reader says what is wrong.
    if not Path(name).suffix and not any(map(os.path.exists, paths_in(args.against))):
        raise InputError(f"{args.against} is not litert, tflm, a file or a folder")
    return None


def is_bundled(args: argparse.Namespace, network: Network) -> bool:
    return model_of(network).source == str(models.model_path(args.model))


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    digits = value.replace(",", "").replace("_", "")
    if name not in _LIMIT_NAMES or not digits.isdecimal():
        names = ", ".join(_LIMIT_NAMES)
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER, for one of {names}")
    return name, int(digits)
