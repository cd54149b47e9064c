"""Tables from formats that list each row's properties: JSON here, and GraphML and GML beside it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from gerdq_core.errors import InputError
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.table import Table, make_table
from gerdq_core.formats.upload import Source

_BATCH = 2**15
# Numbers stay as written: an id such as 9007199254740993 does not survive a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


class Records:
    """Collects rows into text columns, a batch at a time, so that few Python objects live at once."""

    def __init__(self, source: Source, reading: Reading, unit: str = "line") -> None:
        self.source, self.limits, self.unit = source, reading.limits, unit
        self.places: list[int] = []
        self.pending: list[Mapping[str, str]] = []
        self.chunks: dict[str, list[pa.Array]] = {}

    def add(self, record: Mapping[str, str], place: int) -> None:
        self.pending.append(record)
        self.places.append(place)
        if len(self.pending) == _BATCH:
            self._flush()

    def table(self, *required: str) -> Table:
        self._flush(*required)
        if not self.chunks:
            raise InputError(f"{self.source.name} has no rows; export it again.")
        prefix, places = f"{self.source.name}, {self.unit}", self.places
        cells = [pa.chunked_array(chunks, pa.string()) for chunks in self.chunks.values()]
        table = make_table(self.source.name, cells, lambda row: f"{prefix} {places[row]}")
        return replace(table.renamed(list(self.chunks)), properties=True)

    def _flush(self, *required: str) -> None:
        keys = dict.fromkeys((*self.chunks, *required, *(key for record in self.pending for key in record)))
        self.limits.check("expanded_bytes", 8 * len(keys) * len(self.places), self.source.name)
        for key in keys:
            if key not in self.chunks:
                self.chunks[key] = [pa.nulls(len(self.places) - len(self.pending), pa.string())]
            self.chunks[key].append(pa.array([record.get(key) for record in self.pending], pa.string()))
        self.pending = []


def read_json(source: Source, part: str, reading: Reading) -> Table:
    """JSON Lines, an array of objects, or a node-link document, of which `part` says which half is wanted."""
    with parsing(source, "JSON"):
        records = Records(source, reading)
        for line, value in _values(source):
            rows = value if isinstance(value, list) else _half(value, part)
            if rows is not None:
                records.unit = "record"
            for place, row in [(line, value)] if rows is None else enumerate(rows, 1):
                if not isinstance(row, dict):
                    raise InputError(
                        f"{source.name}, {records.unit} {place} is not a JSON object; write one for each row."
                    )
                records.add(dict(_flatten(row)), place)
        return records.table()


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the file, with the line on which it starts."""
    with source.path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip() or line.lstrip().startswith(("#", "//", "```")):
                continue
            try:
                yield number, _DECODER.decode(line)
            except json.JSONDecodeError:
                yield from _spread_values(source, line + lines.read(), number)


def _spread_values(source: Source, text: str, line: int) -> Iterator[tuple[int, Any]]:
    first, position = line, 0
    while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"{source.name}, line {first + error.lineno - 1}, character {error.colno}"
            raise InputError(f"{place} is not valid JSON ({error.msg}); correct the line.") from None
        yield line + text.count("\n", position, start), value
        line, position = line + text.count("\n", position, end), end


def _half(document: Any, part: str) -> list[Any] | None:
    if not isinstance(document, dict) or not isinstance(document.get("nodes"), list):
        return None
    half = document.get("links", document.get("edges")) if part == "edges" else document["nodes"]
    return half if isinstance(half, list) and ("links" in document or "edges" in document) else None


def _flatten(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested objects give dotted names, but for the `properties` of a Neo4j export, which are the columns."""
    for key, value in record.items():
        if isinstance(value, dict):
            own = key == "properties" and not prefix
            for name, text in _flatten(value, "" if own else f"{prefix}{key}."):
                yield f"properties.{name}" if own and name in record else name, text
        elif value is not None:
            yield prefix + key, cell_text(value)


def cell_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(cell_text, value))}]" if value else ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
