"""Tell what a file is from its first bytes. Names are often wrong."""

import re
from dataclasses import dataclass
from typing import Literal

from gerdq_core.errors import UnsupportedFormatError
from gerdq_core.formats.upload import Source

Kind = Literal[
    "empty",
    "text",
    "parquet",
    "xlsx",
    "json",
    "npy",
    "npz",
    "mtx",
    "matlab",
    "graphml",
    "gexf",
    "gml",
    "pajek",
    "sqlite",
    "duckdb",
]

_PROLOGUE = rb"(?s)(<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>\[]*+>\s*+)*+"
_SIGNATURES: dict[Kind, bytes] = {
    "parquet": rb"PAR1\x15",
    "sqlite": rb"SQLite format 3",
    "duckdb": rb"(?s:.{0,8})DUCK[\x00-\xff]\x00",
    "npy": rb"\x93NUMPY",
    "mtx": rb"(?i)%%MatrixMarket",
    "matlab": rb"MATLAB 5\.0 MAT-file",
    "gexf": _PROLOGUE + rb"<(\w+:)?gexf",
    "graphml": rb"<(\?xml|!--|!DOCTYPE|(\w+:)?graphml)",
    "json": rb'((#|//|```)[^\r\n]*+\s*+)*+((\[\s*)?\{\s*"|\[\s*\[\s*["\d-])',
    "gml": rb"((#|Creator\b|Version\b|comment\b)[^\r\n]*+\s*+)*+graph\s*\[",
    "pajek": rb"(?i)(%[^\r\n]*+\s*+)*+\*(vertices|network)\b",
}
PICKLE = (
    "is a pickle, which is never opened because it can run code. Convert a PyG Data with: "
    'numpy.savez("graph.npz", **{k: v.numpy() for k, v in data if torch.is_tensor(v)}), or a data frame with: '
    'frame.to_parquet("table.parquet").'
)
_TABLES, _GRAPHS = "save the table as CSV or Parquet.", "convert it to GraphML, as NetworkX, igraph and Gephi can."
_REFUSED = {
    rb"\x80[\x02-\x05]": PICKLE,
    rb"\xd0\xcf\x11\xe0": "is an old or password-protected Excel workbook; save it as .xlsx or CSV.",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|(?s:.{257})ustar": (
        "is packed in a way that is not read; unpack it, and send the files plain, gzipped or in a zip."
    ),
    rb"MATLAB 7\.3": "is a MATLAB 7.3 file, which is not read; save it with the flag -v7.",
    rb"\x89HDF": "is an HDF5 file, which is not read; save it as Parquet or .npz.",
    rb"ARROW1|FEA1|\xff\xff\xff\xff": f"is an Arrow or Feather file, which is not read; {_TABLES}",
    rb"ORC[\x00-\x1f]|Obj\x01": f"is an ORC or Avro file, which is not read; {_TABLES}",
    rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01|\$FL[23]": f"is a Stata or SPSS file, which is not read; {_TABLES}",
    rb"RD[XA][23]\n|X\n\x00\x00\x00": f"is an R data file, which is not read; {_TABLES}",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|\{\\rtf": f"is a PDF, a picture or a text document, not data; {_TABLES}",
    rb"(?i)(<!DOCTYPE html|<html|<table|<style)": f"is a web page, as a failed download often is; {_TABLES}",
    _PROLOGUE + rb"<(?!(\w+:)?(graphml|gexf))[A-Za-z][\w:.-]*[\s>]\s*(<|[\w:]+=)": (
        f"is XML, but neither GraphML nor GEXF; {_TABLES[:-1]}, or {_GRAPHS}"
    ),
    rb'((//|#)[^\n]*+\s*+|/\*(?s:.*?)\*/\s*+)*+(strict\s+)?(di)?graph(\s+("[^"]*"|\w+))?\s*\{': (
        f"is in Graphviz's DOT, which is not read; {_GRAPHS}"
    ),
    rb"(>>(di)?(graph|sparse)6<<|(?!~[a-z]+\s*\Z)[:&]?[A-Za-z\\_|]*+[?@\[\]^`{}~][?-~]*+\s*\Z)": (
        f"is in graph6 or sparse6, which are not read; {_GRAPHS}"
    ),
    rb"(?i)(#[^\n]*+\s*+)*+(LEDA\.GRAPH|dl[\s,]+n[rc]?\s*=|nodedef>|\(tlp |\*node data)": (
        f"is in LEDA's, UCINET's, GUESS's, Tulip's or NetDraw's format, which is not read; {_GRAPHS}"
    ),
    rb"(c(\s[^\n]*+)?\s*+)*+p (edge|col|sp|max|min) \d+ \d+": f"is in a DIMACS format, which is not read; {_GRAPHS}",
    rb"[^\n]*\n[ \d]+\r?\n[RPCI][SUHZR][AE] +\d": "is a Harwell-Boeing matrix, which is not read; save it as .mtx.",
    rb"@(prefix|base) |<https?://[^>\s]+> <https?://": "is RDF, which is not read; export a table of the triples.",
    rb"(?i)(:begin\s|(CREATE|MERGE) \(|UNWIND \[|CREATE (CONSTRAINT|TABLE) |INSERT INTO )": (
        "is a Cypher or SQL script, which is not read; export CSV, JSON or GraphML."
    ),
}
_UTF16_OR_32 = (b"\xff\xfe", b"\xfe\xff", b"\x00\x00\xfe\xff")


@dataclass(frozen=True)
class File(Source):
    """A source that is no longer packed, and its format. `partition` holds columns that its folders' names give."""

    kind: Kind
    partition: tuple[tuple[str, str], ...] = ()


def identify(source: Source) -> File:
    if source.name.lower().endswith((".pt", ".pth", ".pkl", ".pickle", ".gpickle")):
        raise UnsupportedFormatError(f"{source.name} {PICKLE}")
    raw = start_of(source)
    if not (start := raw.removeprefix(b"\xef\xbb\xbf").lstrip()) or start.rstrip() == b"[]":
        return File(source.name, source.path, "empty")
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    for signature, reason in _REFUSED.items() if kind in (None, "graphml") else ():
        if re.match(signature, start):
            raise UnsupportedFormatError(f"{source.name} {reason}")
    if (
        kind is None
        and not raw.startswith(_UTF16_OR_32)
        and len(re.findall(rb"[\x01-\x08\x0e-\x19]", raw)) > len(raw) / 50
    ):
        raise UnsupportedFormatError(f"{source.name} is a binary file in no format that is read; {_TABLES}")
    return File(source.name, source.path, kind or "text")


def start_of(source: Source) -> bytes:
    with source.path.open("rb") as stream:
        return stream.read(2**16)
