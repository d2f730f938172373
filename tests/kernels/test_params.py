"""Backends and tools read an op's params, so each record holds only data."""

from dataclasses import fields

import motelite
from motelite.kernels.common.params import Record
from tests.support.registry import all_kernels


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def built_in_records():
    all_kernels()  # imports every op
    return [kind for kind in descendants(Record) if kind.__module__.startswith(motelite.__name__)]


def test_records_hold_no_callable():
    records = built_in_records()
    assert {"SvdfParams", "BasicLstm", "DynamicSlice"} < {kind.__name__ for kind in records}
    for kind in records:
        for field in fields(kind) if hasattr(kind, "__dataclass_fields__") else ():
            declared = str(field.type)
            assert "Callable" not in declared, (kind, field.name)
            assert "ufunc" not in declared, (kind, field.name)
