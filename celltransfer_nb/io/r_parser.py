"""rdata's parser, on a stream, and able to pass the functions and raw bytes that analyses leave in objects."""

import bz2
import gzip
import lzma
from typing import IO, Any

from rdata.parser import DEFAULT_ALTREP_MAP, RObject, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET
from rdata.parser._xdr import ParserXDR

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_WRAPPERS = {b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"], **DEFAULT_ALTREP_MAP}  # lists are wrapped since R 4.3
_BYTECODE = {kind.value for kind in BYTECODE_SPECIAL_SET}
# Kinds that rdata lacks, as ones that are stored alike: base's namespace, an unbound value, an attached package.
_STORED_LIKE = {250: 253, 252: 253, 248: 249}
_RAW, _NULL, _HAS_ATTRIBUTES = 24, 254, 1 << 9


def parse(file: IO[bytes]) -> RObject:
    start = file.read(2)
    file.seek(0)
    if start in _UNPACKERS:
        with _UNPACKERS[start](file) as unpacked:
            return parse(unpacked)
    if start == b"RD":  # the first line of an .RData file
        file.readline(6)
    if file.read(2) != b"X\n":  # R's rare other formats, such as ascii = TRUE
        file.seek(0)
        return parse_data(file.read(), altrep_constructor_dict=_WRAPPERS).object
    root = _Parser(file).parse_all().object
    file.read(1)  # reaching the end checks a compressed file's checksum
    return root


class _Parser(ParserXDR):
    def __init__(self, file: Any) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=_WRAPPERS)
        self.file = file
        self.read_ahead: list[int] = []

    def parse_int(self) -> int:
        return self.read_ahead.pop() if self.read_ahead else int.from_bytes(self.parse_string(4), "big", signed=True)

    def parse_string(self, length: int) -> bytes:
        content = self.file.read(length)
        if len(content) != length:
            raise EOFError("it ends too early")
        return content

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        if info_int in _BYTECODE:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        # What compiled code holds besides code is an ordinary object; rdata would go on reading it as code.
        flags = self.parse_int()
        if flags & 0xFF == _RAW:
            self.parse_string(self.parse_int())
            if flags & _HAS_ATTRIBUTES:
                self.parse_R_object(reference_list)
            flags = _NULL
        self.read_ahead.append(_STORED_LIKE.get(flags, flags))
        return super().parse_R_object(reference_list)
