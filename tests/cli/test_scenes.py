"""`motelite run` on images. Each head's output is a constant, so its reading is known."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.schema.samples import with_zip
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op

Image = pytest.importorskip("PIL.Image")


@pytest.fixture
def run(cli):
    """Runs a model on a photo that is twice as wide as it is high."""

    def run(model, *arguments):
        Path("m.tflite").write_bytes(model)
        Image.new("RGB", (40, 20), "black").save("photo.png")
        return cli("run", "m.tflite", "photo.png", "--pixels", "-1..1", *arguments)

    return run


def image():
    return Tensor("float32", (1, 8, 8, 3))


def giving(values):
    values = np.float32(values)
    op = Op("ABS", [constant(values)], [Tensor("float32", values.shape)])
    return build(Graph([op], inputs=[image()]))


def ssd():
    anchors = np.float32([[0.5, 0.5, 0.5, 0.25], [0.25, 0.25, 0.5, 0.5], [0.9, 0.9, 0.1, 0.1]])
    scores = np.float32([[[0, 0.1, 0.625], [0, 0.875, 0], [0, 0.25, 0]]])
    operands = [constant(each) for each in (np.zeros((1, 3, 4), np.float32), scores, anchors)]
    options = {
        "num_classes": 2,
        "max_detections": 5,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.5,
        **dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 1.0),
    }
    outputs = [Tensor("float32") for _ in range(4)]
    op = Op("TFLite_Detection_PostProcess", operands, outputs, options)
    return build(Graph([op], inputs=[image()], outputs=outputs[::-1]))  # as TF2 reorders them


def found(result):
    return [
        (each["label"], round(each["score"], 4), np.round(each["box"], 4).tolist())
        for each in result.json["detections"]
    ]


@pytest.mark.parametrize("labels", ["dog\ncat\n", "???\ndog\ncat\n"])
def test_an_ssd_names_its_boxes_from_its_own_file(run, labels):
    model = with_zip(ssd(), {"labelmap.txt": labels})
    result = run(model, "--json")
    assert found(result) == [
        ("dog", 0.875, [0, 0, 0.5, 0.5]),
        ("cat", 0.625, [0.25, 0.375, 0.75, 0.625]),
    ]
    assert [each["top"] for each in result.json["outputs"]] == [[]] * 4
    assert "  dog 0.88  (top 0.000, left 0.000, bottom 0.500, right 0.500)" in run(model).out
    assert len(found(run(model, "--json", "--threshold", 0))) == 3


def test_a_label_file_must_fit(run):
    Path("names.txt").write_text("background\ndog\ncat")
    assert found(run(ssd(), "--json", "--labels", "names.txt"))[0][0] == "dog"
    Path("names.txt").write_text("bird\ndog\ncat")
    assert "3 labels, but the model has 2" in run(ssd(), "--labels", "names.txt").err


def test_boxes_of_a_cropped_image_are_placed_on_the_whole_photo(run):
    assert found(run(ssd(), "--json", "--crop"))[0][2] == [0, 0.25, 0.5, 0.5]


@pytest.mark.parametrize("unit", [1, 8])
@pytest.mark.parametrize("head", ["yolov5", "yolov8"])
def test_yolo_drops_overlapping_boxes_of_one_class(run, head, unit):
    rows = np.tile([0.5, 0.5, 0.1, 0.1, 0, 0], (9, 1))
    rows[:3] = [
        [0.5, 0.25, 0.5, 0.25, 0.4, 0],
        [0.5, 0.3, 0.5, 0.25, 0.45, 0],
        [0.5, 0.25, 0.5, 0.25, 0, 0.3],
    ]
    rows[:, :4] *= unit
    if head == "yolov5":
        rows = np.hstack([rows[:, :4], np.full((9, 1), 0.5), 2 * rows[:, 4:]])
    model = giving([rows if head == "yolov5" else rows.T])
    assert found(run(model, "--json", "--head", head)) == [
        ("class 0", 0.45, [0.175, 0.25, 0.425, 0.75]),
        ("class 1", 0.3, [0.125, 0.25, 0.375, 0.75]),
    ]
    wrong = run(model, "--head", "yolov8" if head == "yolov5" else "yolov5")
    assert wrong.status == 2
    assert "needs an output of [1, " in wrong.err


END_TO_END = np.zeros((1, 30, 6))
END_TO_END[0, :2] = [0.125, 0.25, 0.5, 0.75, 0.875, 1], [0.5, 0, 1, 0.5, 0.5, 0]


def test_an_end_to_end_head(run):
    assert found(run(giving(END_TO_END), "--json", "--head", "end2end")) == [
        ("class 1", 0.875, [0.25, 0.125, 0.75, 0.5]),
        ("class 0", 0.5, [0, 0.5, 0.5, 1]),
    ]
    assert "--head end2end" in run(giving(END_TO_END), "--head", "yolov5").err


def test_ultralytics_metadata_gives_the_head_and_the_names(run):
    def exported(task):
        fields = {"task": task, "imgsz": [8, 8], "names": {"0": "mug", "1": "pen"}, "end2end": True}
        return with_zip(giving(END_TO_END), {"metadata.json": json.dumps(fields)})

    assert [each[0] for each in found(run(exported("detect"), "--json"))] == ["pen", "mug"]
    assert "task is pose" in run(exported("pose"), "--head", "end2end").err


def test_keypoints_are_not_read_as_classes(run):
    refused = run(giving(np.full((1, 56, 84), 0.4)), "--head", "yolov8")
    assert refused.status == 2 and "keypoints" in refused.err


def test_fomo_joins_cells_that_touch(run):
    grid = np.zeros((1, 4, 4, 3))
    grid[0, 0, 0, 1], grid[0, 1, 1, 1], grid[0, 3, 3, 1], grid[0, 0, 1, 2] = 0.6, 0.9, 0.7, 0.8
    Path("names.txt").write_text("nut\nbolt")
    assert found(run(giving(grid), "--json", "--head", "fomo", "--labels", "names.txt")) == [
        ("nut", 0.9, [0, 0, 0.5, 0.5]),
        ("bolt", 0.8, [0, 0.25, 0.25, 0.5]),
        ("nut", 0.7, [0.75, 0.75, 1, 1]),
    ]
    assert run(giving(0 * grid), "--head", "fomo").out == "0 objects scoring 0.5 or more\n"
    assert "scores run from 0 to 1" in run(giving(9 * grid), "--head", "fomo").err


def test_a_mask_gives_shares_and_is_drawn_where_it_belongs(run):
    pytest.importorskip("matplotlib")
    scores = np.zeros((1, 8, 8, 4), np.float32)
    scores[0, :4, 4:, 2] = 1
    op = Op(
        "ARG_MAX",
        [constant(scores), constant(3)],
        [Tensor("int32", (1, 8, 8))],
        {"output_type": "int32"},
    )
    Path("names.txt").write_text("sky\nsea\n$\\sand$\nrock")
    arguments = ("--json", "--labels", "names.txt", "--plot", "mask.png")
    for model, told in (
        (build(Graph([op], inputs=[image()])), ()),
        (giving(scores), ("--head", "mask")),
    ):
        shares = run(model, *arguments, *told).json["shares"]
        assert [(each["label"], each["share"]) for each in shares] == [
            ("sky", 0.75),
            ("$\\sand$", 0.25),
        ]
        drawn = np.asarray(Image.open("mask.png").convert("RGB").resize((8, 8), Image.NEAREST))
        assert drawn[[2, 2, 5, 5], [2, 5, 2, 5]].any(axis=1).tolist() == [False, True, False, False]


def test_a_mask_is_read_by_its_own_layout_and_values(run):
    def classes(values, *flags):
        shares = run(giving(values), "--head", "mask", "--json", *flags).json["shares"]
        return [each["index"] for each in shares]

    planes = np.zeros((1, 3, 8, 8))
    planes[0, 2] = 1
    assert classes(planes) == classes(planes.transpose(0, 2, 3, 1)) == [2]
    assert classes(np.full((1, 8, 8), 3.0)) == [3]
    assert "--threshold" in run(giving(np.full((1, 8, 8), 0.25)), "--head", "mask").err
    assert classes(np.full((1, 8, 8), 0.25), "--threshold", 0) == [1]


def test_keypoints(run):
    pytest.importorskip("matplotlib")
    points = np.tile([0.25, 0.75, 0.5], (1, 1, 17, 1))
    result = run(giving(points), "--json", "--crop", "--plot", "pose.svg").json["keypoints"]
    assert result[16] == {"index": 16, "label": "right ankle", "score": 0.5, "y": 0.25, "x": 0.625}
    assert Path("pose.svg").read_text().startswith("<?xml")


def test_only_class_scores_are_ranked(cli):
    def ranks(op, size, *arguments):
        x, y = Tensor("float32", (1, size)), Tensor("float32", (1, size))
        Path("m.tflite").write_bytes(
            one_op(op, [x], [y], {"beta": 1.0} if op == "SOFTMAX" else None)
        )
        return "  class " in cli("run", "m.tflite", "random", *arguments).out

    assert ranks("SOFTMAX", 40)
    assert ranks("LOGISTIC", 3)
    assert not ranks("LOGISTIC", 40)  # an autoencoder
    assert not ranks("NEG", 3)
    assert ranks("NEG", 3, "--top", 2)
