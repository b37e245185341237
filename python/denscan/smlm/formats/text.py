"""Localizations in text: the formats that need more than their column names."""

import json
import re
from codecs import BOM_UTF8
from pathlib import Path

from denscan._core import Runtime
from denscan.smlm.formats.decode import decode_source
from denscan.smlm.formats.named import interpret, recognise
from denscan.smlm.formats.source import Field, Hints, Source, named_fields
from denscan.tables.layout import Layout, find_layout
from denscan.tables.limits import Refusal, parsing
from denscan.tables.opening import read_text
from denscan.tables.text import TextTable

RAPIDSTORM = b"# <localizations"
DECODE = b"# DECODE"

_LINE = re.compile(rb"[^\r\n]*")
_BLANK_LINE_THEN_PROSE = re.compile(rb"\n(?=\r*\n[^\t;,\r\n]+:)")
_TRAILING_SPACES = re.compile(rb"(?<! ) ++(?=[\r\n]|\Z)")
_RAPIDSTORM_UNITS = {"nanometer": 1.0, "micrometer": 1e3, "meter": 1e9}


def read_text_source(path: Path, hints: Hints, runtime: Runtime) -> Source:
    text = read_text(path)
    start = len(BOM_UTF8) * text.startswith(BOM_UTF8)
    if text.startswith(RAPIDSTORM, start):
        return _rapidstorm(text, start, runtime)
    if text.startswith(DECODE, start):
        return _decode(text, hints, runtime)
    layout, trailer = find_layout(text), b""
    if recognise(layout.titles) == "elyra":
        text, trailer = _cut_trailer(text, layout)
    table = TextTable(text, layout, runtime, decimal=hints.decimal, trailer=trailer)
    source = interpret(table, hints, path)
    table.for_thunderstorm = source.format == "thunderstorm"
    return source


def has_vendor_header(path: Path) -> bool:
    """Say whether the file starts as those do that are more than a table."""
    with path.open("rb") as file:
        head = file.read(256).removeprefix(BOM_UTF8)
    return head.startswith((RAPIDSTORM, DECODE)) or b"Position X [nm]" in head


def _cut_trailer(text: bytes, layout: Layout) -> tuple[bytes, bytes]:
    """Split an Elyra file at the NUL that ends its table, or at the blank line before its list of settings."""
    end = text.find(b"\0", layout.body)
    if end < 0:
        blank = _BLANK_LINE_THEN_PROSE.search(text, layout.body - 1)
        end = blank.end() if blank else len(text)
    trailer = text[end:]
    separator = layout.separator.encode()
    if any(sum(map(bool, line.split(separator))) >= len(layout.titles) for line in trailer.splitlines()):
        raise Refusal(
            f"rows follow the end of the table, at line {len(text[:end].splitlines()) + 1}: the file is damaged"
        )
    return text[:end], trailer


def _rapidstorm(text: bytes, start: int, runtime: Runtime) -> Source:
    from xml.etree import ElementTree

    if b" \n" in text or b" \r" in text or text.endswith(b" "):
        text = _TRAILING_SPACES.sub(b"", text)
    line = _LINE.match(text, start)
    assert line
    with parsing("rapidSTORM"):
        # The line starts at its root element, so it can declare no entities.
        root = ElementTree.fromstring(line[0][2:])
        units = {field.attrib["identifier"]: field.get("unit") for field in root.findall("field")}
    if root.find("localizations") is not None:
        raise Refusal("this is a rapidSTORM track file, with nested rows: export its localizations instead")
    if not units:
        raise Refusal("the rapidSTORM header names no fields")
    table = TextTable(text, Layout(" ", list(units), [True] * len(units), line.end()), runtime, decimal=".")
    table.has_header = True
    names = {axis: [f"Position-{k}-0"] for k, axis in enumerate("xyz")}
    names |= {f"sigma_{axis}": [f"{name}-uncertainty"] for axis, [name] in names.items()}
    fields = named_fields(table, {"frame": ["ImageNumber-0-0"]}, {})
    for key, (column, _) in named_fields(table, names, {}).items():
        if (unit := units[column]) not in _RAPIDSTORM_UNITS:
            raise Refusal(f"the field {column} has the unknown unit {unit!r}")
        fields[key] = Field(column, _RAPIDSTORM_UNITS[unit])
    return Source("rapidstorm", table, fields, first_frame=0)


def _decode(text: bytes, hints: Hints, runtime: Runtime) -> Source:
    layout = find_layout(text)
    with parsing("DECODE"):
        comments = text[: layout.body]
        settings = json.loads(comments[comments.index(b"{") : comments.rindex(b"}") + 1])
        unit, pixel_size = settings["xy_unit"], settings.get("px_size")
    return decode_source(TextTable(text, layout, runtime, decimal=hints.decimal), unit, pixel_size, hints)
