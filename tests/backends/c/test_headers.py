"""The routines and the C headers agree. C initializes structs by position, so it cannot tell."""

import ast
import re
from pathlib import Path

from motelite.backends.c import routines
from motelite.backends.c.headers import all_headers
from motelite.kernels.quantization.requantization import Rounding

CODE = re.sub(r"/\*.*?\*/", "", "".join(all_headers().values()), flags=re.DOTALL)


def test_each_struct_is_given_the_members_that_its_header_declares():
    bodies = dict(re.findall(r"^struct mote_(\w+) \{(.*?)\};", CODE, re.DOTALL | re.MULTILINE))
    structs = [
        (node.args[0].value, [keyword.arg for keyword in node.keywords])
        for path in Path(routines.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Struct"
    ]
    assert len(structs) > 30
    declared = {tag: re.findall(r"(\w+)[,;]", body) for tag, body in bodies.items()}
    assert [(tag, given) for tag, given in structs if given != declared[tag]] == []


def test_every_rounding_has_its_enumerator():
    assert all(f"    MOTE_ROUND_{rounding.name}" in CODE for rounding in Rounding)
