"""The paper's graphs from PyG's own downloads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch_geometric.datasets import Amazon, Coauthor, Planetoid

from gerdq_core.errors import InputError

_SOURCES = {
    "cora": (Planetoid, "Cora"),
    "citeseer": (Planetoid, "CiteSeer"),
    "pubmed": (Planetoid, "PubMed"),
    "photo": (Amazon, "Photo"),
    "computers": (Amazon, "Computers"),
    "physics": (Coauthor, "Physics"),
}


def download(folder: Path, names: Sequence[str]) -> None:
    """Write `folder/<name>.npz` for each of the paper's graphs among `names` that is not there yet."""
    for name, (dataset, title) in _SOURCES.items():
        if name in names and not (path := folder / f"{name}.npz").exists():
            try:
                save(dataset(str(folder / "pyg"), title)[0], path)
            except OSError as error:
                raise InputError(f"Could not download {title}: {error}. Put {path.name} in {folder}.") from error


def save(data: Any, path: Path) -> None:
    """A PyG `Data` as an upload file, complete or not at all."""
    keys = ("x", "edge_index", "y", "train_mask", "val_mask", "test_mask")
    with (partial := path.with_suffix(".partial")).open("wb") as file:
        np.savez_compressed(file, **{key: data[key].numpy() for key in keys if key in data})
    partial.replace(path)
