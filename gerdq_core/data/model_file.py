"""A fitted job as one file: an .npz of numeric arrays and a JSON header. Nothing in it is a pickle."""

import json
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from gerdq_core.base.arrays import StateDict
from gerdq_core.base.quoting import listing
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Choice
from gerdq_core.data.schema import Schema
from gerdq_core.errors import InputError

FORMAT_VERSION = 5
"""Earlier formats hold less in the same layout: 4 has no schema, clock, left-out column or timeline; 3 has no contrast
for the policy; 2 has no stack, tabular backbone, edge column, target type or sentence encoder and never comes from a
calibrate job; and 1 has no `linear` either."""
GIVEN_SCORES, OWN_MODULE = "uploaded scores", "own module"
"""What `methods` names as the backbone where it is the user's."""
_HEADER = "header.json"


@dataclass(frozen=True, eq=False, repr=False)
class ModelFile:
    """The feature encoding, edge policy, networks, calibrator and open-world fit of a job.

    It also holds the ids and predicted classes of the graph that it was fitted on, to measure drift against,
    and the training labels where a backbone reads the neighbours'. Without `target_types` every node gets a class.
    `weighted` tells whether any of that graph's edges had a weight other than 1; earlier formats do not say.
    Dates are read as ages: `as_of` is when that graph stood, by the column `clock`, or by its edges' time for "".
    """

    classes: tuple[str, ...]
    feature_names: tuple[str, ...]
    node_ids: tuple[str, ...]
    config: dict[str, Any]
    methods: dict[str, str]
    networks: int
    reweighting: Choice
    uniform_multiplier: float | None
    state: StateDict
    target_types: tuple[str, ...] = ()
    left_out_types: tuple[str, ...] = ()
    directed: bool = False
    weighted: bool | None = None
    stored_schema: dict[str, Any] | None = None
    left_out_columns: tuple[str, ...] = ()
    clock: str | None = None
    as_of: int | None = None

    @cached_property
    def schema(self) -> Schema:
        """How the fitted graph's tables were read."""
        if self.stored_schema is None:
            return Schema.of_names(self.feature_names, directed=self.directed)
        return Schema.from_json(self.stored_schema)

    @property
    def is_timeline(self) -> bool:
        return "timeline/plan/header" in self.state

    def __repr__(self) -> str:
        methods = ", ".join(f"{name} {method}" for name, method in self.methods.items())
        kind = "timeline" if self.is_timeline else "snapshot"
        return f"<{type(self).__name__} of a {kind}: classes {listing(self.classes)}; {methods}>"

    @property
    def takes_scores(self) -> bool:
        """Whether it comes from a calibrate job, and so holds no backbone."""
        return self.methods["backbone"] == GIVEN_SCORES

    @property
    def job_config(self) -> JobConfig:
        return JobConfig.of(self.config)

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        header = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "state"}
        text = np.frombuffer(json.dumps({"format_version": FORMAT_VERSION, **header}).encode(), np.uint8)
        with _opened(file, "wb") as out:
            np.savez(out, allow_pickle=False, **self.state, **{_HEADER: text})

    @classmethod
    def load(cls, file: str | PathLike[str] | IO[bytes]) -> Self:
        try:
            with _opened(file, "rb") as source, np.lib.npyio.NpzFile(source, allow_pickle=False) as archive:
                state = dict(archive)
            header = json.loads(state.pop(_HEADER).tobytes())
            version = header.pop("format_version")
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise InputError("This is not a GERDQ model file; download one from GET /jobs/{id}/model.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"The model file has format {version}, newer than {FORMAT_VERSION}; upgrade gerdq.")
        header |= {name: tuple(value) for name, value in header.items() if isinstance(value, list)}
        return cls(**header, state=state)


def _opened(file: str | PathLike[str] | IO[bytes], mode: str) -> AbstractContextManager[IO[bytes]]:
    """Open a path, to which NumPy would otherwise add ".npz", or pass a file through."""
    return Path(file).open(mode) if isinstance(file, str | PathLike) else nullcontext(file)
