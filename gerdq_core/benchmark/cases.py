"""The graphs to measure on, and how their labels are split."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gerdq_core.base.arrays import IntArray
from gerdq_core.benchmark import protocol
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL, Labels, Split, divide
from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, Source, read_graph

_SUFFIXES = (".npz", ".graphml", ".gml")


@dataclass(frozen=True, eq=False)
class Case:
    """A labelled graph. An `own` graph is the user's, and does not follow the paper's protocol."""

    name: str
    graph: Graph
    labels: Labels
    unknown_classes: tuple[str, ...]
    own: bool = False

    def split(self, seed: int) -> Labels:
        """The labels with masks: those given if they hold a test set, and otherwise drawn by the seed."""
        y, given = self.labels.y, self.labels.split
        if given is not None and (given == Split.TEST).any():
            return self.labels
        rng = np.random.default_rng(seed)
        split = np.where(y == NO_LABEL, Split.NONE, Split.TRAIN) if given is None else given.copy()
        for k in range(len(self.labels.classes)):
            members = rng.permutation(np.flatnonzero((y == k) & (split != Split.NONE)))
            split[members] = _a_fifth_to_test(split[members]) if self.own else _as_in_the_paper(len(members))
        return Labels(self.labels.classes, y, split.astype(np.int8))


def _as_in_the_paper(count: int) -> IntArray:
    """A fixed number of each class to train and to validate, and the rest to test (Shchur et al., 2018)."""
    cuts = np.cumsum([protocol.TRAIN_FOR_EACH_CLASS, protocol.VAL_FOR_EACH_CLASS])
    return np.array([Split.TRAIN, Split.VAL, Split.TEST])[np.searchsorted(cuts, np.arange(count), side="right")]


def _a_fifth_to_test(split: IntArray) -> IntArray:
    return np.where(np.arange(len(split)) < round(len(split) / 5), Split.TEST, split)


def from_folder(folder: Path, names: Sequence[str]) -> list[Case]:
    """The named graphs; without names, those of the paper's six that are there, or failing those, all."""
    files = {path.stem.lower(): path for path in sorted(folder.glob("*")) if path.suffix in _SUFFIXES}
    if not files:
        raise InputError(f"{folder} holds no graph ({', '.join(_SUFFIXES)}); add --download to fetch the paper's.")
    if absent := [name for name in names if name not in files]:
        raise InputError(f"{folder} has no graph {absent[0]!r}; it has {', '.join(files)}.")
    cases = []
    for name in names or [name for name in protocol.GRAPHS if name in files] or files:
        graph, labels = _read({"graph": [files[name]]}, Options())
        # On each of its graphs, the paper knows the first half of the classes.
        in_order = sorted(labels.classes, key=lambda label: label.zfill(20) if label.isdigit() else label)
        cases.append(_checked(Case(name, graph, labels, tuple(in_order[max(2, math.ceil(len(in_order) / 2)) :]))))
    return cases


def from_files(parts: Mapping[str, Sequence[Path]], options: Options, unknown_classes: Sequence[str]) -> Case:
    """The user's graph. Its name ends in a digest, so that the results of other data are never taken for its own."""
    graph, labels = _read(parts, options)
    digest = hashlib.sha256(repr((options, sorted(unknown_classes))).encode())
    paths = [path for paths in parts.values() for path in paths]
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return _checked(Case(f"own-{digest.hexdigest()[:8]}", graph, labels, tuple(unknown_classes), own=True))


def _read(parts: Mapping[str, Sequence[Path]], options: Options) -> tuple[Graph, Labels]:
    sources = {part: [Source(path.name, path) for path in paths] for part, paths in parts.items()}
    names = ", ".join(source.name for listed in sources.values() for source in listed)
    if absent := [path for paths in parts.values() for path in paths if not path.is_file()]:
        raise InputError(f"There is no file {absent[0]}.")
    dataset = read_graph(sources, options, Limits())
    if dataset.labels is None:
        raise InputError(f"There are no labels in {names}, so there is nothing to measure against.")
    return dataset.graph, dataset.labels


def _checked(case: Case) -> Case:
    task = divide(case.split(0), case.unknown_classes)
    if len(task.supervision.classes) < 2 or not (task.test.y != NO_LABEL).any():
        raise InputError(f"{case.name} has too few labels: two known classes are needed, with some left to test on.")
    return case
