import itertools
import random

import pytest

from motelite.interpreter.planner import Block, live_bytes, plan_arena


def random_buffers(seed):
    rng = random.Random(seed)
    duration = rng.choice([1, 2, 8, 33])
    lives = [sorted(rng.choices(range(duration), k=2)) for _ in range(rng.randrange(40))]
    return [Block(16 * rng.randrange(9), *life) for life in lives]


def collide(first, first_offset, second, second_offset):
    together = first.first <= second.last and second.first <= first.last
    end = min(first_offset + first.size, second_offset + second.size)
    return together and max(first_offset, second_offset) < end


@pytest.mark.parametrize("seed", range(60))
def test_each_buffer_takes_the_lowest_offset_that_overlaps_nothing(seed):
    buffers = random_buffers(seed)
    layout = plan_arena(buffers)
    placed = []
    for index in sorted(range(len(buffers)), key=lambda index: (-buffers[index].size, -index)):
        buffer = buffers[index]
        offsets = itertools.count(0, 16)
        lowest = next(at for at in offsets if not any(collide(buffer, at, *one) for one in placed))
        assert layout.offsets[index] == lowest
        placed.append((buffer, lowest))
    assert layout.size == max((buffer.size + offset for buffer, offset in placed), default=0)
    assert layout.size >= max(live_bytes(buffers))


@pytest.mark.parametrize("seed", range(20))
def test_a_bounded_search_overlaps_nothing_either(seed):
    buffers = random_buffers(seed)
    placed = zip(buffers, plan_arena(buffers, most_gaps=2).offsets, strict=True)
    assert not any(collide(*one, *other) for one, other in itertools.combinations(placed, 2))


def test_fixed_offsets_come_first():
    layout = plan_arena([Block(64, 0, 1), Block(16, 1, 1, fixed_offset=16), Block(16, 1, 2)])
    assert layout == ((32, 16, 0), 96)


def test_live_bytes():
    assert live_bytes([Block(4, 0, 1), Block(8, 1, 2)]) == [4, 12, 8]
