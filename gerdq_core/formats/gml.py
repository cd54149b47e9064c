"""GML. NetworkX would refuse repeated edges and non-ASCII text, and lose the order of the edges."""

import html
import re
from collections.abc import Iterator

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats.graphml import STRUCTURE
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.records import Records, cell_text
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Source

_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]]+')
_ENTITY = re.compile(r"&#?\w+;")


def read_gml(source: Source, reading: Reading) -> tuple[Table, Table]:
    """The node table and the edge table. A repeated key is a list; nested blocks, such as `graphics`, are left out."""
    rows = {kind: Records(source, reading) for kind in STRUCTURE}
    blocks: list[tuple[str, int]] = []
    row: dict[str, list[str]] = {}
    with parsing(source, "GML"):
        tokens = _tokens(source.path.read_text("utf-8-sig"))
        for line, key in tokens:
            if key == "]" and blocks:
                kind, start = blocks.pop()
                if len(blocks) == 1:
                    if kind in rows:
                        rows[kind].add({name: v[0] if len(v) == 1 else cell_text(v) for name, v in row.items()}, start)
                    row = {}
                continue
            _, value = next(tokens, (line, "]"))
            if value == "]" or not (key[0].isalpha() or key[0] == "_"):
                raise InputError(
                    f"{source.name}, line {line}: {quoted(key)} is not a key with a value; correct the line."
                )
            if value == "[":
                blocks.append((key, line))
            elif len(blocks) == 2 and value != '"_networkx_list_start"':
                row.setdefault(key, []).append(_ENTITY.sub(lambda entity: html.unescape(entity[0]), value.strip('"')))
        if blocks:
            raise InputError(f"{source.name}, line {blocks[-1][1]}: a bracket is never closed; export the file again.")
        return rows["node"].table(*STRUCTURE["node"]), rows["edge"].table(*STRUCTURE["edge"])


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    for token in _TOKEN.finditer(text):
        line, position = line + text.count("\n", position, token.start()), token.start()
        if not token[0].startswith("#"):
            yield line, token[0]
