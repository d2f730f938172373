"""What `motelite run` says of an image: boxes, a mask's classes, or keypoints."""

import argparse
from dataclasses import asdict
from typing import Any

from motelite.cli.printing import print_line, print_table
from motelite.interpreter.tools.scoring.scenes import HEADS, Scene
from motelite.interpreter.tools.writing.tables import counted

_SIDES = ("top", "left", "bottom", "right")


def add_head_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--head", choices=HEADS, help="how to read a detector's outputs, if the model does not say"
    )


def scene_as_data(scene: Scene) -> dict[str, Any]:
    results = {name: getattr(scene, name) for name in ("detections", "shares", "keypoints")}
    return {name: list(map(asdict, found)) for name, found in results.items() if found is not None}


def print_scene(scene: Scene) -> None:
    if scene.detections is not None:
        print_line(
            f"{counted(len(scene.detections), 'object')} scoring {scene.threshold:g} or more"
        )
        for each in scene.detections:
            sides = ", ".join(map("{} {:.3f}".format, _SIDES, each.box))
            print_line(f"  {each.label} {each.score:.2f}  ({sides})")
    if scene.shares is not None:
        rows = [(each.label, f"{each.share:.1%}") for each in scene.shares]
        print_table(("class", "of the mask"), rows, left=("class",))
    if scene.keypoints is not None:
        points = [
            (each.label, f"{each.score:.2f}", f"{each.y:.3f}", f"{each.x:.3f}")
            for each in scene.keypoints
        ]
        print_table(("keypoint", "score", "y", "x"), points, left=("keypoint",))
