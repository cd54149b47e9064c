"""Tell what a file is from its first bytes, and expand it within the limit. Names are often wrong."""

import gzip
import re
import zipfile
from dataclasses import dataclass
from typing import IO, Literal

from gerdq_core.errors import InputError, UnsupportedFormatError
from gerdq_core.formats.reading import Reading, parsing
from gerdq_core.formats.upload import Source

Kind = Literal["text", "parquet", "xlsx", "json", "npy", "npz", "mtx", "graphml", "gml"]

_SIGNATURES: dict[Kind, bytes] = {
    "parquet": rb"PAR1\x15",
    "npy": rb"\x93NUMPY",
    "mtx": rb"(?i)%%MatrixMarket",
    "graphml": rb"<(\?xml|!--|!DOCTYPE|graphml)",
    "json": rb'((#|//|```)[^\r\n]*+\s*+)*+(\[\s*)?\{\s*"',
    "gml": rb"((#|Creator\b|Version\b|comment\b)[^\r\n]*+\s*+)*+graph\s*\[",
}
_PICKLE = (
    "is a pickle, which is never opened because it can run code. Convert a PyG Data with: "
    'numpy.savez("graph.npz", **{k: v.numpy() for k, v in data if torch.is_tensor(v)}), or a data frame with: '
    'frame.to_parquet("table.parquet").'
)
_REFUSED = {
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\xd0\xcf\x11\xe0": "is an old or password-protected Excel workbook; save it as .xlsx or CSV.",
    rb"\x1f\x8b|PK\x03\x04|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|(?s:.{257})ustar": (
        "is packed in a way that is not read; unpack it, and send the files plain or gzipped."
    ),
    rb"\x89HDF|ARROW1": "is an HDF5 or Arrow file, which is not read; save it as Parquet or .npz.",
}


@dataclass(frozen=True)
class File(Source):
    """A source that is no longer compressed, and its format."""

    kind: Kind


def identify(source: Source, reading: Reading) -> File:
    if _start(source).startswith(b"\x1f\x8b"):
        with parsing(source, "gzip"), gzip.open(source.path) as stream:
            source = _expand(source.name, stream, reading)
    reading.limits.check("expanded_bytes", source.path.stat().st_size, source.name)
    start = _start(source)
    if source.name.lower().endswith((".pt", ".pth", ".pkl", ".pickle", ".gpickle")):
        raise UnsupportedFormatError(f"{source.name} {_PICKLE}")
    if start.startswith(b"PK\x03\x04"):
        return File(source.name, source.path, _zip_kind(source, reading))
    for signature, reason in _REFUSED.items():
        if re.match(signature, start):
            raise UnsupportedFormatError(f"{source.name} {reason}")
    if not (start := start.removeprefix(b"\xef\xbb\xbf").lstrip()):
        raise InputError(f"{source.name} is empty; export it again.")
    kinds = [kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)]
    return File(source.name, source.path, kinds[0] if kinds else "text")


def _start(source: Source) -> bytes:
    with source.path.open("rb") as stream:
        return stream.read(2**16)


def _expand(name: str, stream: IO[bytes] | gzip.GzipFile, reading: Reading) -> Source:
    path = reading.scratch_file()
    with path.open("wb") as plain:
        while block := stream.read(2**20):
            reading.limits.check("expanded_bytes", plain.tell() + len(block), name)
            plain.write(block)
    return Source(name, path)


def _zip_kind(source: Source, reading: Reading) -> Kind:
    with parsing(source, "a zip archive"), zipfile.ZipFile(source.path) as archive:
        members = archive.infolist()
    # zipfile never returns more of a member than its declared size.
    reading.limits.check("expanded_bytes", sum(member.file_size for member in members), source.name)
    names = [member.filename for member in members]
    if any(name.endswith(".pkl") for name in names):
        raise UnsupportedFormatError(f"{source.name} {_PICKLE}")
    if any(name.startswith("xl/") for name in names):
        return "xlsx"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    raise UnsupportedFormatError(
        f"{source.name} is a zip archive, but not .xlsx or .npz; unpack it and send the files."
    )
