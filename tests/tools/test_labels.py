import pytest

import motelite
from motelite import InputError
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from tests.schema.samples import task_metadata, with_zip
from tests.support.small_models import echo_model

NAMES = ["cat", "dog, wild", "café"]


@pytest.fixture
def read(tmp_path):
    def read(text, count=3):
        content = text.encode() if isinstance(text, str) else text
        path = tmp_path / ("labels.json" if content[:2] in (b'["', b'{"') else "labels.txt")
        path.write_bytes(content)
        return read_labels(path, count)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "cat\ndog, wild\ncafé",
        "\ufeffcat \r\n\r\ndog, wild\r\ncafé\r\n\r\n",
        'My classes\nLabel\n"cat"\n"dog, wild"\n"café"\n',
        "cat;;\ndog, wild;;\ncafé;;\n;;\n",
        "# pets\ncat\ndog, wild\ncafé\n",
        "0 cat\n1 dog, wild\n2 café\n",
        "1: cat\n2: dog, wild\n3: café\n",
        "Pets\n\nid;name\n2;café\n0;cat\n1;dog, wild\n",
        'cat,0\n"dog, wild",1\ncafé,2\n',
        'index,mid,display_name,ok\n0,/m/1,cat,x\n1,/m/2,"dog, wild",x\n2,/m/3,café,x\n',
        'cat,"dog, wild",café\n',
        '["cat", "dog, wild", "café"]',
        '{"2": "café", "0": "cat", "1": "dog, wild"}',
        '{"café": 2, "cat": 0, "dog, wild": 1}',
        '{"0": ["n01", "cat"], "1": ["n02", "dog, wild"], "2": ["n03", "café"]}',
        '{"bias": true, "id2label": {"0": "cat", "1": "dog, wild", "2": "café"}}',
        "['cat', 'dog, wild', 'café']",
        "{0: 'cat',\n 1: 'dog, wild',\n 2: \"café\"}",
        "# pets\nLABELS = (\n    'cat',  # 0\n    'dog, wild',\n    'café',\n)\n",
        "class_indices = {'café': 2, 'cat': 0, 'dog, wild': 1}",
        'const char* labels[3] = {"cat", "dog, wild", "café"};',
        "cat\ndog, wild\ncafé".encode("cp1252"),
        "cat\r\ndog, wild\r\ncafé".encode("utf-16"),
    ],
)
def test_labels_as_people_save_them(read, text):
    assert read(text) == NAMES


@pytest.mark.parametrize(
    "names", [["30 km/h", "50 km/h"], ["1", "0"], ["age", "name"], ["[none]", "(other)"]]
)
def test_names_that_look_like_something_else(read, names):
    assert read("\n".join(names), 2) == names


def test_numbered_labels_may_leave_gaps(read):
    assert read("0 cat\n2 dog\n", 4) == ["cat", "", "dog", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cat\ndog\n", "2 labels, but the model has 3"),
        ("label\ncat\ndog\n", "2 labels, but the model has 3"),
        ("background\ncat\ndog\nfox\n", "if 'background' is a title"),
        ("0,cat\n0,dog\n1,fox\n", "twice"),
        ("0,cat\n1,dog\n7,fox\n", "class 7"),
        ("[1, 2, 3]", "list of names"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_labels_from_the_appended_zip():
    model = echo_model("float32", (3,), metadata={"TFLITE_METADATA": task_metadata()})
    files = {"labels_fr.txt": "a\nb\nc", "labels.txt": "\n".join(NAMES)}
    network = motelite.load(with_zip(model, files))
    assert embedded_labels(network, 0, 3) == NAMES
    assert embedded_labels(network, 0, 4) is None
