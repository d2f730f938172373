import importlib
import pkgutil

from motelite import kernels
from tests import ops_page
from tests.golden.recording import covered_ops
from tests.support.registry import all_kernels


def test_the_page_of_ops_is_current():
    stored = ops_page.PAGE.read_text(encoding="utf-8")
    assert stored == ops_page.page(), "run python -m tests.ops_page"


def test_every_op_has_a_golden_case():
    assert set(all_kernels()) - covered_ops() == set()


def test_every_op_lists_its_types():
    assert [name for name, kernel in all_kernels().items() if not kernel.types] == []


def test_every_kernel_is_in_the_registry():
    modules = pkgutil.walk_packages(kernels.__path__, "motelite.kernels.")
    tables = (getattr(importlib.import_module(each.name), "KERNELS", {}) for each in modules)
    assert {name: kernel for table in tables for name, kernel in table.items()} == all_kernels()
