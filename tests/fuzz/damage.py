"""Mutations that know nothing of what the bytes mean."""

from tests.fuzz import values

_SYNTAX = (
    *(b"/*", b"*/", b"//", b'"', b"'", b"\\", b"\\x", b"{", b"}", b"[", b"]", b"(", b")", b";"),
    *(b",", b"=", b":", b"#", b"-", b".", b"\n", b"\r", b" ", b"\0", b"\xff\xfe", b"\xef\xbb\xbf"),
    *(b"0x", b"0b", b"1e999", b"nan", b"inf", b"9" * 30, b"9" * 5000, b"{" * 2000, "²".encode()),
    *(b"...", b"*2^", b"*2^999", b"\x1b[0m", b"tensor 0:", b"op0", b"crc32 ", b"$1 = ", b"e"),
)


def _byte(chance, content, at):
    content[at : at + 1] = chance.choice((chance.randbytes(1), b"\0", b"\1", b"\x7f", b"\xff"))


def _word(chance, content, at):
    size = chance.choice((2, 4, 4, 4))
    span = slice(at - at % size, at - at % size + size)
    number = values.integer(chance, int.from_bytes(content[span], "little", signed=True))
    content[span] = (number % 256**size).to_bytes(size, "little")


def _repeat(chance, content, at):
    source, size = chance.randint(0, len(content)), chance.choice((4, 8, 32))
    content[at : at + size] = content[source : source + size]


def _cut(chance, content, at):
    del content[at : chance.choice((at + 1, at + 4, len(content)))]


def _syntax(chance, content, at):
    content[at : at + chance.randint(0, 2)] = chance.choice(_SYNTAX)


BINARY = (*(_byte, _word) * 5, _repeat, _cut)
TEXT = (*(_syntax,) * 4, _byte, _repeat, _cut)


def damaged(chance, content, mutations):
    content = bytearray(content)
    for _ in range(chance.choice((1, 1, 2, 4))):
        # Headers are short, and hold most of the structure.
        reach = min(len(content), 128) if chance.random() < 0.2 else len(content)
        chance.choice(mutations)(chance, content, chance.randint(0, reach))
    return bytes(content)
