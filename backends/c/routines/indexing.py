"""GATHER, EMBEDDING_LOOKUP and TFLite_Detection_PostProcess."""

import numpy as np

from motelite.backends.c.routine import OUTPUT, Call, Site, Struct, routine
from motelite.backends.c.routines.structs import type_name
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.gather import EmbeddingLookupParams, GatherParams
from motelite.kernels.rare.detection_postprocess import DetectionParams
from motelite.schema.tensor import Array


@routine
def _gather(params: GatherParams, site: Site, scales: Array | None = None) -> list[Call]:
    table, indices = Slot("input", params.table), Slot("input", 1 - params.table)
    struct = Struct(
        "gather_params",
        index_type=type_name(site.inputs[indices.position].type),
        batches=params.batches,
        outer=params.outer,
        count=params.count,
        axes=len(params.extents),
        extents=np.array(params.extents, np.int32),
        row_bytes=params.row * site.inputs[table.position].dtype.itemsize,
        scales=scales,
        blocks=1 if scales is None else scales.shape[1],
    )
    return [Call("gather", params=struct, table=table, indices=indices, output=OUTPUT)]


@routine
def _embedding_lookup(params: EmbeddingLookupParams, site: Site) -> list[Call]:
    type_name(site.outputs[0].type, "float32")
    return _gather(params.rows, site, params.scales.astype(np.float32))


@routine
def _detection_postprocess(params: DetectionParams, site: Site) -> list[Call]:
    require(params.anchors, "has no anchors")
    encodings, scores, anchors = (
        Struct(
            "anchor_matrix",
            type=type_name(spec.type),
            columns=spec.shape[-1],
            scale=float(scale),
            zero_point=float(zero_point),
        )
        for spec, (scale, zero_point) in zip(site.inputs, params.quantizations, strict=True)
    )
    struct = Struct(
        "detection_params",
        encodings=encodings,
        scores=scores,
        anchors=anchors,
        box_scales=np.array(params.divisors, np.float32),
        num_anchors=params.anchors,
        num_classes=params.classes,
        use_regular_nms=params.by_class,
        classes_per_box=params.classes_per_box,
        max_detections=params.max_detections,
        max_per_group=min(params.max_in_group, params.max_detections),
        output_rows=site.outputs[1].size,
        score_threshold=float(params.lowest_score),
        iou_threshold=float(params.overlap_limit),
    )
    scratch = site.scratch(4 * (4 * params.anchors + params.max_detections))
    return [Call("detection_postprocess", params=struct, **site.operands(3), work=scratch)]
