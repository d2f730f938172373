import io
import tracemalloc

import pytest

from motelite.schema import c_source
from motelite.schema.c_array import read_c_array
from motelite.schema.errors import ModelError
from tests.schema.samples import xxd

CONTENT = b"\x1c\x00,\xff"
ITEMS = "0x1c, 0x00, 0x2c, 0xff"
MARKED = b"\x1c\0\0\0TFL3" + bytes(range(256))


def read(source, name=None):
    return read_c_array(io.StringIO(source, newline=None), name)


@pytest.mark.parametrize(
    "source",
    [
        xxd(CONTENT, "m"),
        "char m[2][2] = {{0x1c, 0}, {0x2c, 0xff},};",
        f"#include <float.h>\nalignas(16) const uint8_t m[4] = {{{ITEMS},}};",
        f"const unsigned char m[] __attribute__((aligned(sizeof(long)))) = {{{ITEMS}}};",
        f'__attribute__((section(".a;b"))) const u8 m[] DATA_ALIGN PROGMEM =\n{{{ITEMS}}};',
        f"[[gnu::aligned(8)]] constexpr std::array<std::uint8_t, 4> m = {{{{{ITEMS}}}}};",
        f'namespace a {{ extern "C" {{ const std::vector<uint8_t> m{{{ITEMS}}}; }} }}',
        f"namespace {{ const char m[] {{{ITEMS}}}; }}",
        f"#define SIZE (4)\nextern const char m[];\nconst char m[SIZE] = {{{ITEMS}}};",
        f"#define ALIGN __attribute__((aligned(4)))\nchar m[] ALIGN = {{{ITEMS}}};",
        "signed char m[] = {28, 0, 44, -1};",
        "char m[] = {034u, 0b0, 0X2CUL, (char)0xFF};",
        r"char m[] = {'\x1c', '\0', ',', '\377'};",
        "// it's old[] = {1};\rchar m[] = {28, /* 1, }; */ 0, // 2,\r44, 2\\\r\n55};",
        'const char m[] = "\\x1c\\0" /* " */\n ",\\xff"; int m_len = 4;',
        f'char title[] = "http://a"; float gain[] = {{1.5}}; char m[] = {{{ITEMS}}};',
        f'const char* labels[] = {{"no", "yes"}}; char m[] = {{{ITEMS}}}; int f() {{ return 1; }}',
    ],
)
def test_forms_of_source(source):
    assert read(source, "m").content == CONTENT


def test_a_bare_list():
    assert read(f"  {ITEMS}\n") == (CONTENT, None)


def test_the_array_with_a_models_mark_is_the_model():
    template = "template<class Net>\nvoid addOps(Net& net) {\n  net.addDense();\n}\n"
    others = template + xxd(b"a sample input", "first") + "char broken[] = {A, B};"
    assert read(others + xxd(MARKED)).content == MARKED
    with pytest.raises(ModelError, match=r"no array here is a model: .* not in first, broken\."):
        read(others)
    with pytest.raises(ModelError, match="array m: element 263, 'oops'"):
        read(others + xxd(MARKED, "m").replace("0xff", "oops"))


def test_with_several_models_it_asks_which():
    source = xxd(MARKED, "first") + xxd(b"ab", "sample") + xxd(MARKED + b"2", "second")
    with pytest.raises(ModelError, match=r"\(first, second\); say which as FILE:ARRAY"):
        read(source)
    with pytest.raises(ModelError, match="no such array; the file has first, sample, second"):
        read(source, "third")
    assert read(source, "second").content == MARKED + b"2"


@pytest.mark.parametrize(
    "source",
    [
        "char m[3] = {1, 2};",
        "std::array<char, 3> m{1, 2};",
        "#define N 3\nchar m[N] = {1, 2};",
        "char m[] = {1, 2}; unsigned int m_len = 3;",
    ],
)
def test_a_stale_length_is_a_warning(source):
    with pytest.warns(UserWarning, match="array m has 2 bytes, but its length is declared as 3"):
        assert read(source, "m").content == b"\1\2"


@pytest.mark.parametrize(
    ("declaration", "unaligned"),
    [
        ("const char m[]", "m"),
        ("// aligned\n#include <stdalign.h>\n#define A alignas(8)\nchar m[] PROGMEM", "m"),
        ("alignas(8) char other[4];\nchar m[]", "m"),
        ("alignas(16) const char m[]", None),
        ("char m[] __attribute__((aligned(16)))", None),
        ("char m[] DATA_ALIGN_ATTRIBUTE", None),
        ("#define PLACED __attribute__((aligned(8)))\nPLACED char m[]", None),
        ("#pragma data_alignment=16\nchar m[]", None),
        ("extern char m[] __ALIGNED(16);\nchar m[]", None),
    ],
)
def test_alignment_is_noticed(declaration, unaligned):
    assert read(declaration + " = {1, 2};", "m").unaligned == unaligned


@pytest.mark.parametrize("block", [1, 17, 23, 64, 301])
def test_where_a_block_ends_makes_no_difference(monkeypatch, block):
    monkeypatch.setattr(c_source, "_BLOCK", block)
    items = (f"{byte}," if byte % 19 else f"'\\x{byte:x}', /* 1, 2, */ // 3,\n" for byte in MARKED)
    text = "1," * 30
    source = f'char s[] = "\\0 {text}"; char m[] = {{{"".join(items)}}};'
    assert read(source).content == MARKED
    assert read(source, "s").content == b"\0 " + text.encode()


@pytest.mark.parametrize("line_end", ["\n", " "])
def test_a_large_array_is_never_in_memory_as_text(monkeypatch, line_end):
    monkeypatch.setattr(c_source, "_BLOCK", 1 << 14)
    text = xxd(MARKED * 1000).replace("\n", line_end)
    file = io.TextIOWrapper(io.BytesIO(text.encode()))
    tracemalloc.start()
    try:
        content = read_c_array(file).content
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert content == MARKED * 1000
    assert peak < len(text) * 2 / 3


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("extern const unsigned char m[];", "no C array"),
        ("char m[] = {1, 256};", "element 1, '256', is not a byte"),
        ("char m[] = {1, 2 3};", "element 1"),
        ("char m[] = {1, , 3};", "element 1"),
        ("char m[] = {09};", "element 0"),
        ("char m[] = {1,\n#if A\n2,\n#endif\n3};", "element 1"),
        ("char m[] = {1, 2,", "no closing brace"),
        (r'char m[] = "\0\x100";', "character 1 does not fit"),
        ("#if A\nchar m[] = {1};\n#else\nchar m[] = {2};\n#endif", "more than once"),
    ],
)
def test_faults_are_named(source, fault):
    with pytest.raises(ModelError, match=fault):
        read(source, "m")
