"""The folder that results go to. They include an edges.csv, which must never replace the user's own."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gerdq_core.errors import InputError

PLOTS = (
    "reliability",
    "backtest",
    "all-nodes",
    "precision",
    "classes",
    "unknown",
    "entropy",
    "multipliers",
    "training",
)
_FILES = ("predictions.csv", "edges.csv", "adjacency.npz", "model.npz", "report.json", "report.html")
_RESULTS = (*_FILES, "worklist.csv", *(f"{plot}.png" for plot in PLOTS))
_SIGNATURES = {
    "predictions.csv": r"id,(.*,)?predicted,confidence,p_unknown,",
    "edges.csv": "row,source,target,input_weight,",
    "worklist.csv": "(.*,)?rank,",
}


@contextmanager
def result_folder(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files, once all are written, take the place of an earlier job's in `folder`."""
    earlier = [folder / name for name in _RESULTS if (folder / name).exists()]
    ours = (folder / "predictions.csv").exists() and all(map(_looks_like_ours, earlier))
    inputs = list(inputs)
    for file in earlier:
        if not ours or any(map(file.samefile, inputs)):
            raise InputError(f"The results would replace {file}; give --out another folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
            yield Path(scratch)
            for file in earlier:
                file.unlink(missing_ok=True)
            for file in Path(scratch).iterdir():
                file.replace(folder / file.name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _looks_like_ours(file: Path) -> bool:
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        return bool(re.match(_SIGNATURES.get(file.name, ""), opened.read(2000).replace('"', "")))
