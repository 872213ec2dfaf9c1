"""One Python dict a line. Each is rewritten as JSON, byte by byte; nothing is evaluated."""

from functools import partial

import numpy as np

from aftertaste._core.arrays import Array
from aftertaste._core.jit import inline, kernel
from aftertaste.io.formats.json_records import line_chunks
from aftertaste.io.formats.raw import RawTable
from aftertaste.io.streams import TextStream

_SINGLE, _DOUBLE, _BACKSLASH, _NEWLINE, _SPACE, _COMMA = b"'\"\\\n ,"
_PADDING = 16
"""Spare bytes after a block, so that looking ahead needs no bounds check."""


def _table(pairs: dict[int, int]) -> Array:
    table = np.full(256, -1, np.int32)
    table[list(pairs)] = list(pairs.values())
    return table


_HEX_VALUE = _table({ord(digit): int(digit, 16) for digit in "0123456789abcdefABCDEF"})
_HEX_DIGIT = np.frombuffer(b"0123456789abcdef", np.uint8)
_ESCAPED = _table(dict(zip(b"'\"\\abfnrtv", b"'\"\\\a\b\f\n\r\t\v", strict=True)))
_HEX_WIDTH = _table({ord("x"): 2, ord("u"): 4, ord("U"): 8})
_WINDOWS = np.array([ord(bytes([b]).decode("cp1252", "ignore") or chr(b)) for b in range(256)])
_PYTHON_WORDS = np.frombuffer(b"\4None \4True \5False\3nan  ", np.uint8).reshape(4, 6)
_JSON_WORDS = np.frombuffer(b"null true falsenull ", np.uint8).reshape(4, 5)


def open_dict_lines(text: TextStream) -> RawTable:
    return RawTable(text.file.name, "Python dicts", partial(line_chunks, text, to_json), keyed=True)


def to_json(block: bytes) -> bytes:
    """The same lines as JSON. One that is no plain literal comes out as invalid JSON."""
    source = np.frombuffer(block + b"\n" * _PADDING, np.uint8)
    out = np.empty(6 * len(source), np.uint8)  # a control byte becomes a six-byte escape
    return out[: _rewrite(source, len(block), out)].tobytes()


@kernel
def _rewrite(source: Array, size: int, out: Array) -> int:
    at = written = 0
    while at < size:
        byte, ahead = source[at], source[at + 1]
        prefixed = (byte == ord("u") or byte == ord("b")) and _is_quote(ahead)
        if _is_quote(byte) or prefixed:
            at, written = _copy_string(source, at + prefixed, out, written, byte == ord("u"))
            continue
        word = _word_at(source, at) if byte > ord("E") else -1
        if word >= 0:
            for offset in range(5):
                out[written + offset] = _JSON_WORDS[word, offset]
            at, written = at + _PYTHON_WORDS[word, 0], written + 5
            continue
        if byte == ord("(") or byte == ord(")"):
            byte = ord("[") if byte == ord("(") else ord("]")
        elif byte == ord("L") and written and ord("0") <= out[written - 1] <= ord("9"):
            byte = _SPACE
        if (byte == ord("]") or byte == ord("}")) and written > 1:
            before = written - 1 - (out[written - 1] == _SPACE)
            if out[before] == _COMMA:
                out[before] = _SPACE
        out[written] = byte
        at, written = at + 1, written + 1
    return written


@inline
def _is_quote(byte: int) -> bool:
    return (byte == _SINGLE) | (byte == _DOUBLE)


@inline
def _word_at(source: Array, at: int) -> int:
    for word in range(len(_PYTHON_WORDS)):
        same = 0
        while same < _PYTHON_WORDS[word, 0] and source[at + same] == _PYTHON_WORDS[word, 1 + same]:
            same += 1
        if same == _PYTHON_WORDS[word, 0]:
            return word
    return -1


@inline
def _copy_string(source: Array, at: int, out: Array, written: int, wide: bool) -> tuple[int, int]:
    quote = source[at]
    out[written] = _DOUBLE
    at, written = at + 1, written + 1
    while source[at] != _NEWLINE:
        byte = source[np.uint64(at)]
        if byte == quote:
            out[written] = _DOUBLE
            return at + 1, written + 1
        if byte >= _SPACE and byte != _BACKSLASH and byte != _DOUBLE:
            out[np.uint64(written)] = byte
            at, written = at + 1, written + 1
            continue
        point, used = _escape_at(source, at, wide)
        if point > 0xFFFF:
            written = _put_unit(out, written, 0xD7C0 + (point >> 10))
            point = 0xDC00 + (point & 0x3FF)
        at, written = at + used, _put_unit(out, written, point)
    return at, written


@inline
def _escape_at(source: Array, at: int, wide: bool) -> tuple[int, int]:
    """The character at `at`, which may be an escape, and how many bytes spell it."""
    if source[at] != _BACKSLASH:
        return source[at], 1
    letter = source[at + 1]
    if _ESCAPED[letter] >= 0:
        return _ESCAPED[letter], 2
    point = _hex_at(source, at)
    if point < 0 or point > 0x10FFFF:
        return _BACKSLASH, 1
    if letter != ord("x") or wide or point < 0x80:
        return point, 2 + _HEX_WIDTH[letter]
    # Python 2 wrote a byte string's UTF-8 one escaped byte at a time.
    followers = (point >= 0xC2) + (point >= 0xE0) + (point >= 0xF0)
    joined = point & (0x3F >> followers)
    for number in range(1, followers + 1):
        following = _hex_at(source, at + 4 * number)
        if following >> 6 != 2 or source[at + 4 * number + 1] != ord("x"):
            return _WINDOWS[point], 4
        joined = joined << 6 | following & 0x3F
    if followers == 0 or joined > 0x10FFFF:
        return _WINDOWS[point], 4
    return joined, 4 + 4 * followers


@inline
def _hex_at(source: Array, at: int) -> int:
    if source[at] != _BACKSLASH or _HEX_WIDTH[source[at + 1]] < 0:
        return -1
    value = 0
    for offset in range(_HEX_WIDTH[source[at + 1]]):
        digit = _HEX_VALUE[source[at + 2 + offset]]
        if digit < 0:
            return -1
        value = value * 16 + digit
    return value


@inline
def _put_unit(out: Array, written: int, unit: int) -> int:
    out[written], out[written + 1] = _BACKSLASH, ord("u")
    for place in range(4):
        out[written + 2 + place] = _HEX_DIGIT[unit >> (12 - 4 * place) & 15]
    return written + 6
