"""The arguments that choose a model and how it runs, and the Network that they stand for."""

import argparse
import dataclasses
import os
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from motelite import models
from motelite.cli.argument_types import at_least
from motelite.cli.paths import paths_in
from motelite.interpreter.network import Network, find_model, load
from motelite.interpreter.settings import BACKENDS
from motelite.interpreter.tools.device import TARGETS
from motelite.kernels.runtimes import ARITHMETICS, DEFAULT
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


def add_target_argument(parser: argparse._ActionsContainer, meaning: str, **more: Any) -> None:
    parser.add_argument(
        "--target",
        type=str.lower,
        choices=TARGETS,
        metavar="TARGET",
        help=f"{meaning}: {', '.join(TARGETS)}",
        **more,
    )


def add_arithmetic_arguments(
    parser: argparse._ActionsContainer, target_meaning: str, default: str = DEFAULT.name
) -> None:
    """Add --arithmetic and --target, which settle `args.arithmetic` between them."""
    parser.set_defaults(arithmetic=default)
    parser.add_argument(
        "--arithmetic",
        dest="named_arithmetic",
        action=_SettleArithmetic,
        type=str.lower,
        choices=ARITHMETICS,
        metavar="|".join(ARITHMETICS),
        help=f"the runtime to be bit-exact with, bugs included; if not given, the target's or else "
        f"'{default}'. 'default' is LiteRT's reference kernels, with the true result in place of "
        "their known bugs",
    )
    add_target_argument(parser, target_meaning, action=_SettleArithmetic)


class _SettleArithmetic(argparse.Action):
    def __call__(
        self, parser: object, args: Any, value: object, option_string: object = None
    ) -> None:
        setattr(args, self.dest, value)
        args.arithmetic = args.named_arithmetic or TARGETS[args.target]


def add_network_arguments(
    parser: argparse.ArgumentParser, without: Collection[str] = (), arithmetic: str = DEFAULT.name
) -> None:
    """Add the flags that `load_network` reads. `arithmetic` is the command's default.

    `without` names the flags that the command would not heed. --arithmetic takes --target with it.
    """
    group = parser.add_argument_group("running")
    if "--arithmetic" not in without:
        meaning = "stop if this device cannot run the model, and make its arithmetic the default"
        add_arithmetic_arguments(group, meaning, arithmetic)
    parser.set_defaults(backend="auto", threads=1, signature=None, target=None)
    if "--backend" not in without:
        group.add_argument("--backend", choices=BACKENDS, help="auto compiles when that saves time")
    if "--threads" not in without:
        group.add_argument(
            "--threads", type=at_least(1), metavar="N", help="how many to use (default: 1)"
        )
    if "--signature" not in without:
        group.add_argument("--signature", metavar="KEY", help="which one, if there are several")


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
        network = network.signature(args.signature)
    elif len(keys := network.signatures) > 1 and not args.target:  # TFLM has only one entry point.
        flags = " or ".join(f"--signature {shlex.quote(key)}" for key in keys)
        raise InputError(f"{network.model.source} has {len(keys)} signatures; choose with {flags}")
    if model is None:  # The model that MODEL is compared with need not suit the device.
        _check_device(network, None if arithmetic else args.target, arithmetic or args.arithmetic)
    return network


def _check_device(network: Network, target: str | None, arithmetic: str) -> None:
    """A target must run the model. An arithmetic only warns, of the first device that has it."""
    having = (each for each, its in TARGETS.items() if its == arithmetic)
    if device := target or next(having, None):
        from motelite.interpreter.tools.device import preflight
        from motelite.interpreter.tools.device.devices import DEVICES

        if target in DEVICES:
            preflight.require_device_runs(network, device)
        preflight.warn_of_device(network, device if device in DEVICES else "tflm-32")


def other_arithmetic(args: argparse.Namespace) -> str | None:
    """The arithmetic that --against names, or None if it names a file or a model."""
    name: str = args.against.lower()
    if name == args.arithmetic:
        raise InputError(f"both sides would be {name}; change --against or --arithmetic")
    if name in ARITHMETICS:
        if args.against in os.listdir():  # This minds the case on every file system.
            raise InputError(
                f"{args.against} is both a path and an arithmetic; say --against ./{args.against} "
                f"for the path, or --against {args.against.swapcase()} for the arithmetic"
            )
        return name
    # A name with a suffix is meant as a file, whose reader says what is wrong with it.
    if not Path(name).suffix and not any(map(os.path.exists, paths_in(args.against))):
        raise InputError(f"{args.against} is not an arithmetic, a file or a folder")
    return None


def is_bundled(args: argparse.Namespace, network: Network) -> bool:
    return network.model.source == str(models.model_path(args.model))


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    digits = value.replace(",", "").replace("_", "")
    if name not in _LIMIT_NAMES or not digits.isdecimal():
        names = ", ".join(_LIMIT_NAMES)
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER, for one of {names}")
    return name, int(digits)
