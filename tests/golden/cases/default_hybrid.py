"""Hybrid layers under LiteRT's default interpreter, where XNNPACK quantizes the input its way."""

from dataclasses import replace

import numpy as np

from tests.golden.case import Case
from tests.golden.cases import linear_convolution, linear_matrices
from tests.golden.cases._linear import HYBRID, operands
from tests.support.builder import Tensor, constant, one_op
from tests.support.data import random_feeds
from tests.support.outline import input_tensors


def cases(seed):
    for module in (linear_convolution, linear_matrices):
        for case in module.cases(seed):
            # XNNPACK gives zeros for weights that are an input, which is only warned of.
            is_float = {each.type for each in input_tensors(case.model)} == {"float32"}
            if is_float and any(word in case.id for word in ("-int", "hybrid")):
                yield replace(case, runtimes=("xnnpack",), garbage={}, expected=None)
    rng = np.random.RandomState(seed)
    for form in HYBRID:
        for stride, depth in (1, 4), (2, 4), (1, 2):  # Only the first is quantized by pixels.
            side = 4 // stride
            *inputs, y = operands(rng, form, (2, 4, 4, 4), (6, 1, 1, depth), 0, (2, side, side, 6))
            options = {"stride_h": stride, "stride_w": stride}
            options |= {"dilation_h_factor": 1, "dilation_w_factor": 1}
            model = one_op("CONV_2D", inputs, [y], options)
            name = f"pointwise-{form}-stride{stride}-depth{depth}"
            yield Case(name, model, random_feeds(rng, model), runtimes=("xnnpack",))
        *inputs, y = operands(rng, form, (3, 16), (5, 16), 0, (3, 5))
        ties = np.float32([[-128, 127, *np.arange(-7, 7) + 0.5], [0] * 16, [-3] * 16])
        model = one_op("FULLY_CONNECTED", inputs, [y], {})
        yield Case(f"ties-{form}", model, [[ties]], runtimes=("xnnpack",))
    scales = rng.uniform(0.01, 0.1, (8, 2)).astype(np.float16)
    weights = constant(rng.randint(-8, 8, (8, 64)), scales, type="int4", block_size=32)
    x, y = Tensor("float32", (3, 64)), Tensor("float32", (3, 8))
    model = one_op("FULLY_CONNECTED", [x, weights, None], [y], {})
    yield Case("blockwise", model, random_feeds(rng, model), runtimes=("xnnpack",))
