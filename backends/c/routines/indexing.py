"""Gathers and updates, and finding extremes and boxes."""

import math

import numpy as np

from motelite.backends.c.routine import (
    INPUT,
    OUTPUT,
    SECOND_INPUT,
    CCall,
    CheckedCall,
    CRoutine,
    CSite,
    CSlot,
    Struct,
)
from motelite.backends.c.routines.parts import type_name, view_struct
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import View
from motelite.kernels.gather import EmbeddingLookupParams, GatherParams
from motelite.kernels.rare.detection_postprocess import DetectionParams
from motelite.kernels.rare.dynamic_update_slice import DynamicUpdateSliceParams
from motelite.schema.tensor import Array


def _pick(picked: GatherParams, site: CSite, scales: Array | None = None) -> list[CCall]:
    table, indices = CSlot("input", picked.table), CSlot("input", 1 - picked.table)
    struct = Struct(
        "picking",
        index_type=type_name(site.inputs[indices.position].type),
        batches=picked.batches,
        outer=picked.outer,
        count=picked.count,
        axes=len(picked.extents),
        extents=np.array(picked.extents, np.int32),
        row_bytes=picked.row * site.inputs[table.position].dtype.itemsize,
        scales=scales,
        blocks=1 if scales is None else scales.shape[1],
    )
    return [CheckedCall("pick_rows", picking=struct, table=table, indices=indices, output=OUTPUT)]


def _pick_scaled(scaled: EmbeddingLookupParams, site: CSite) -> list[CCall]:
    type_name(site.outputs[0].type, "float32")
    return _pick(scaled.rows, site, scaled.scales.astype(np.float32))


def _update(update: DynamicUpdateSliceParams, site: CSite) -> list[CCall]:
    output, strides = site.outputs[0], View.of(update.shape).strides
    last_starts = np.subtract(update.shape, update.update_shape)
    struct = Struct(
        "update",
        index_type=type_name(site.inputs[2].type),
        axes=len(strides),
        width=output.dtype.itemsize,
        room=np.array([last_starts, strides], np.int32).T,
        count=math.prod(update.update_shape),
        places=view_struct(View(update.update_shape, strides)),
    )
    starts = CSlot("input", 2)
    return [
        CCall("copy", source=INPUT, target=OUTPUT, bytes=output.nbytes),
        CCall("update_box", update=struct, values=SECOND_INPUT, starts=starts, output=OUTPUT),
    ]


def _extreme(extreme: ArgMinMaxParams, site: CSite) -> list[CCall]:
    lines = Struct(
        "lines",
        input_type=type_name(site.inputs[0].type),
        output_type=type_name(site.outputs[0].type),
        outer=extreme.outer,
        depth=extreme.depth,
        inner=extreme.inner,
    )
    largest = extreme.largest
    return [CCall("extreme_positions", lines=lines, largest=largest, input=INPUT, output=OUTPUT)]


def _detect(detection: DetectionParams, site: CSite) -> list[CCall]:
    require(detection.anchors, "has no anchors")
    encodings, scores, anchors = (
        Struct(
            "reals",
            type=type_name(spec.type),
            columns=spec.shape[-1],
            scale=float(scale),
            zero_point=float(zero_point),
        )
        for spec, (scale, zero_point) in zip(site.inputs, detection.quantizations, strict=True)
    )
    struct = Struct(
        "detection",
        encodings=encodings,
        scores=scores,
        anchors=anchors,
        divisors=np.array(detection.divisors, np.float32),
        count=detection.anchors,
        classes=detection.classes,
        by_class=detection.by_class,
        classes_per_box=detection.classes_per_box,
        most=detection.most,
        most_in_group=min(detection.most_in_group, detection.most),
        rows=site.outputs[1].size,
        lowest_score=float(detection.lowest_score),
        overlap_limit=float(detection.overlap_limit),
    )
    scratch = site.scratch(4 * (4 * detection.anchors + detection.most))
    return [CheckedCall("detect", detection=struct, **site.operands(3), scratch=scratch)]


ROUTINES = (
    CRoutine(GatherParams, "indexing", _pick),
    CRoutine(EmbeddingLookupParams, "indexing", _pick_scaled),
    CRoutine(DynamicUpdateSliceParams, "indexing", _update),
    CRoutine(ArgMinMaxParams, "indexing", _extreme),
    CRoutine(DetectionParams, "boxes", _detect),
)
