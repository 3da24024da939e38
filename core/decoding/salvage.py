"""A PNG, JPEG or AVIF without the metadata over which Pillow refuses a good picture."""

import re
import struct
import zlib

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_OF_THE_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_EXIF_AND_PROFILE = (0xE1, 0xE2, 0xED)  # JPEG's APP1, APP2 and APP13
_START_OF_SCAN = 0xDA
_EXIF_ITEM = re.compile(rb"(infe.{8,10})Exif", re.DOTALL)  # one of an unknown type is passed over


def can_be_salvaged(header: bytes) -> bool:
    return header.startswith((_PNG, _JPEG)) or header[4:8] == b"ftyp"


def without_metadata(content: bytes) -> tuple[bytes, bytes | None]:
    """And its EXIF block, which may still hold a sound orientation."""
    if content.startswith(_PNG):
        return _bare_png(content)
    if content.startswith(_JPEG):
        return _bare_jpeg(content)
    return _EXIF_ITEM.sub(rb"\1skip", content, 1), None


def _bare_png(content: bytes) -> tuple[bytes, bytes | None]:
    kept, exif, at = [_PNG], None, len(_PNG)
    while at + 12 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        chunk = content[at : at + size + 12]
        if kind in _OF_THE_PICTURE:
            kept.append(chunk)
        elif kind == b"eXIf" and zlib.crc32(chunk[4:-4]).to_bytes(4) == chunk[-4:]:
            exif = chunk[8:-4]
        at += len(chunk)
    return b"".join([*kept, content[at:]]), exif


def _bare_jpeg(content: bytes) -> tuple[bytes, bytes | None]:
    kept, exif, at = [_JPEG], None, len(_JPEG)
    while at + 4 <= len(content) and content[at] == 0xFF and content[at + 1] != _START_OF_SCAN:
        marker, size = struct.unpack_from(">BH", content, at + 1)
        segment = content[at : at + size + 2]
        if marker not in _EXIF_AND_PROFILE:
            kept.append(segment)
        elif segment[4:].startswith(b"Exif\0\0"):
            exif = exif or segment[4:]
        at += len(segment)
    return b"".join([*kept, content[at:]]), exif
