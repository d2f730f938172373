"""Long or unprintable tensor names in messages."""

from motelite.schema.tensor import TensorSpec, short_name


def test_a_short_name_stays_as_it_is():
    assert short_name("sequential/größe:0") == "sequential/größe:0"


def test_a_long_name_keeps_its_start_and_its_end():
    fused = ";".join(f"model/conv2d_{index}/BiasAdd" for index in range(20))
    shortened = short_name(fused + "1")
    assert len(shortened) == 60
    assert shortened.startswith("model/conv2d_0/BiasAdd;")
    assert shortened.endswith("conv2d_19/BiasAdd1")
    assert str(TensorSpec("int8", (2,), name=fused + "1")) == f"'{shortened}' int8[2]"


def test_control_characters_cannot_reach_the_terminal():
    assert short_name("a\x1b[2J\nb\u202e") == "a?[2J?b?"
