"""The arguments that choose a model and how it runs, and the Network that they stand for."""

import argparse
import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any

from motelite import models
from motelite.cli.argument_types import at_least
from motelite.cli.paths import paths_in
from motelite.cli.printing import print_warning
from motelite.interpreter.network import (
    Network,
    find_model,
    load,
    model_of,
)
from motelite.interpreter.settings import BACKENDS
from motelite.interpreter.tools.device import TARGETS
from motelite.kernels.runtimes import ARITHMETICS
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits
from motelite.schema.model import Model

_DEFAULT_ARITHMETIC = "default"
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


def add_target_argument(parser: argparse._ActionsContainer, meaning: str, **more: Any) -> None:
    parser.add_argument(
        "--target",
        type=str.lower,
        choices=TARGETS,
        metavar="TARGET",
        help=f"{meaning}: {', '.join(TARGETS)}",
        **more,
    )


def add_arithmetic_arguments(parser: argparse._ActionsContainer, target_meaning: str) -> None:
    """--arithmetic and --target, which settle `args.arithmetic` between them."""
    parser.set_defaults(arithmetic=_DEFAULT_ARITHMETIC)
    parser.add_argument(
        "--arithmetic",
        dest="named_arithmetic",
        action=_SettleArithmetic,
        type=str.lower,
        metavar="|".join(ARITHMETICS),
        help=f"whose integers to give (default: the target's, or {_DEFAULT_ARITHMETIC})",
    )
    add_target_argument(parser, target_meaning, action=_SettleArithmetic)


class _SettleArithmetic(argparse.Action):
    def __call__(
        self, parser: object, args: Any, value: object, option_string: object = None
    ) -> None:
        setattr(args, self.dest, value)
        args.arithmetic = args.named_arithmetic or TARGETS[args.target]


def add_network_arguments(parser: argparse.ArgumentParser, own_arithmetic: bool = False) -> None:
    """A command with its `own_arithmetic` adds --arithmetic and --target by itself."""
    group = parser.add_argument_group("running")
    if not own_arithmetic:
        meaning = "give the integers of this device, and check that it runs the model"
        add_arithmetic_arguments(group, meaning)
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
    if model is None:  # what MODEL is compared with need not suit the device
        _warn_of_device(network, arithmetic or args.target or args.arithmetic, limits_of(args))
    if args.signature is not None:
        return network.signature(args.signature)
    if len(keys := network.signatures) > 1:
        message = f"the main subgraph is run; --signature picks one of {', '.join(keys)}"
        warnings.warn(message, stacklevel=1)
    return network


def _warn_of_device(network: Network, name: str, limits: Limits) -> None:
    """`name` is a target, or an arithmetic, which stands for the first device that has it."""
    target = next((each for each, its in TARGETS.items() if name in (each, its)), None)
    if target:
        from motelite.interpreter.tools.device.preflight import warn_of_problems

        warn_of_problems(network, limits, target)


def other_arithmetic(args: argparse.Namespace) -> str | None:
    """The arithmetic that --against names, or None if it names a file or a model."""
    name: str = args.against.lower()
    if name == args.arithmetic or {name, args.arithmetic} == {"default", "litert"}:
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
