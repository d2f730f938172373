import re
from collections import Counter
from pathlib import Path

import motelite
from motelite.kernels.registry import all_kernels
from tests import ops_page
from tests.golden.recording import covered_ops


def test_the_page_of_ops_is_current():
    stored = ops_page.PAGE.read_text(encoding="utf-8")
    assert stored == ops_page.page(), "run python -m tests.ops_page"


def test_every_op_has_a_golden_case():
    assert set(all_kernels()) - covered_ops() == set()


def test_every_op_lists_its_types():
    assert [name for name, kernel in all_kernels().items() if not kernel.types] == []


def test_a_class_name_means_one_thing():
    sources = Path(motelite.__file__).parent.glob("*/**/*.py")
    text = "".join(source.read_text(encoding="utf-8") for source in sources)
    counts = Counter(re.findall(r"^class ([A-Z]\w+)", text, re.MULTILINE))
    repeated = {name for name, count in counts.items() if count > 1}
    assert repeated == {"Interpreter", "InterpreterWithCustomOps"}  # LiteRT's names, in two modules
