"""GraphML, streamed. NetworkX would lose the order of the edges, and the line numbers."""

from typing import NoReturn
from xml.parsers import expat

from gerdq_core.errors import InputError
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.records import Records
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Source

STRUCTURE = {"node": ("id",), "edge": ("source", "target")}


def read_graphml(source: Source, reading: Reading) -> tuple[Table, Table]:
    """The node table and the edge table."""
    with parsing(source, "GraphML"), source.path.open("rb") as stream:
        handler = _Handler(source, reading)
        handler.parser.ParseFile(stream)
        return handler.rows["node"].table(*STRUCTURE["node"]), handler.rows["edge"].table(*STRUCTURE["edge"])


class _Handler:
    def __init__(self, source: Source, reading: Reading) -> None:
        self.source = source
        self.rows = {kind: Records(source, reading) for kind in STRUCTURE}
        self.names: dict[str, str] = {}
        self.defaults: dict[str, dict[str, str]] = {kind: {} for kind in STRUCTURE}
        self.key: dict[str, str] = {}
        self.open: list[tuple[str, dict[str, str], int]] = []
        self.data_key = ""
        self.text: list[str] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = lambda *_: self.refuse("declares an XML entity; write its text out instead")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        if tag in STRUCTURE:
            row = self.defaults[tag] | {name: attributes.get(name, "") for name in STRUCTURE[tag]}
            self.open.append((tag, row, self.parser.CurrentLineNumber))
        elif tag == "key":
            self.key = attributes
            self.names[attributes.get("id", "")] = attributes.get("attr.name", attributes.get("id", ""))
        elif tag in ("data", "default"):
            self.data_key = attributes.get("key", self.key.get("id", ""))
            self.text.clear()
        elif tag == "hyperedge":
            self.refuse("holds a hyperedge; write it as edges between pairs of nodes")
        elif tag == "gexf":
            self.refuse("starts a GEXF document, which is not read; export GraphML instead")

    def end(self, tag: str) -> None:
        tag = tag.rpartition(" ")[2]
        if tag in STRUCTURE:
            self.rows[tag].add(*self.open.pop()[1:])
        elif tag == "data" and self.open:
            self.keep(*self.open[-1][:2])
        elif tag == "default":
            for kind in STRUCTURE:
                if self.key.get("for", "all") in (kind, "all"):
                    self.keep(kind, self.defaults[kind])

    def keep(self, kind: str, row: dict[str, str]) -> None:
        name = self.names.get(self.data_key, self.data_key)
        row[f"data.{name}" if name.lower() in STRUCTURE[kind] else name] = "".join(self.text)

    def refuse(self, complaint: str) -> NoReturn:
        raise InputError(f"{self.source.name}, line {self.parser.CurrentLineNumber} {complaint}.")
