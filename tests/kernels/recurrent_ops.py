"""Helpers that alter and run one recurrent op."""

import numpy as np

import motelite
from tests.support.builder import Graph, build
from tests.support.data import random_feeds


def rng():
    return np.random.RandomState(0)


def with_input(op, position, tensor):
    op.inputs[position] = tensor
    return op


def with_fields(op, position, **fields):
    vars(op.inputs[position]).update(fields)
    return op


def run(op, feed=None, **settings):
    model = build(Graph([op]))
    feed = random_feeds(rng(), model)[0] if feed is None else feed
    return motelite.load(model, backend="numpy", **settings).run(*feed)
