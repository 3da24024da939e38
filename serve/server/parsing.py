"""A request's bytes become a message, unless that would take far more memory than they do."""

import zlib
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message

from ...core.errors import InputError, LimitError
from ..wire.limits import Limits

HARMLESS_BYTES = 2**18  # however they expand
SPARE_FIELDS = 1024  # beside those that hold the images
MOST_VIEWS = 16  # of files, with as many as the limit in each
_COMPRESSED = (b"\x1f\x8b", b"\x78")  # gzip and deflate; no request begins so
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_VARINT, _DELIMITED = 0, 2
_NOT_EXPANDING = (
    FieldDescriptor.TYPE_BYTES,
    FieldDescriptor.TYPE_STRING,
    FieldDescriptor.TYPE_FLOAT,
)


def parse(raw: bytes, kind: type[Message], limits: Limits) -> Any:
    try:
        if raw.startswith(_COMPRESSED):
            raw = _inflated(raw, limits.message_bytes)
        if len(raw) > HARMLESS_BYTES:
            _check_expansion(memoryview(raw), kind, limits)
        return kind.FromString(raw)
    except (DecodeError, IndexError, zlib.error):
        raise InputError(f"The message is not a {kind.DESCRIPTOR.full_name}.") from None


def _inflated(raw: bytes, limit: int) -> bytes:
    """Left to gRPC, many small messages could swell at once, before any is counted."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    whole = inflater.decompress(raw, limit + 1)
    if len(whole) > limit:
        raise LimitError(f"The request is over {limit:,} bytes when decompressed. Split it.")
    if not inflater.eof:
        raise DecodeError
    return whole


def _check_expansion(raw: memoryview, kind: type[Message], limits: Limits) -> None:
    """An empty file takes 2 bytes to send and a small number 1, but many more once parsed."""
    most_numbers, numbers = max(limits.message_bytes // 4, HARMLESS_BYTES), 0
    for count, packed in enumerate(_fields(raw, kind.DESCRIPTOR)):
        numbers += packed
        if count > MOST_VIEWS * limits.images + SPARE_FIELDS:
            raise LimitError(
                f"The request has too many parts; the limit is {limits.images} images."
            )
        if numbers > most_numbers:
            raise LimitError(
                f"The request has over {most_numbers:,} bytes of typed numbers. Send raw contents."
            )


def _fields(raw: memoryview, descriptor: Any) -> Iterator[int]:
    """For each field at any depth, its bytes if they are packed whole numbers, or else 0."""
    at = 0
    while at < len(raw):
        tag, at = _varint(raw, at)
        field, wire_type, packed = descriptor.fields_by_number.get(tag >> 3), tag & 7, 0
        if wire_type == _DELIMITED:
            size, at = _varint(raw, at)
            if field and field.message_type:
                yield from _fields(raw[at : at + size], field.message_type)
            elif field and field.type not in _NOT_EXPANDING:
                packed = size
            at += size
        elif wire_type == _VARINT:
            at = _varint(raw, at)[1]
        elif wire_type in _FIXED_BYTES:
            at += _FIXED_BYTES[wire_type]
        else:
            raise DecodeError
        yield packed


def _varint(raw: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        value |= (raw[at + place] & 0x7F) << 7 * place
        if raw[at + place] < 0x80:
            return value, at + place + 1
    raise DecodeError
