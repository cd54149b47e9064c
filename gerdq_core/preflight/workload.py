"""The sizes of what a job holds, worked out from counts alone."""

import math
from dataclasses import dataclass, replace

from gerdq_core.config import JobConfig
from gerdq_core.data.graph import GraphSize
from gerdq_core.data.model_file import ModelFile
from gerdq_core.methods import BACKBONES, MOST_TABULAR_CLASSES, BackboneEntry, candidates, members_of

_COMPONENTS, _SPECTRAL = 64, 32
_MOST_COLUMNS, _OF_EDGES = 100, 5


@dataclass(frozen=True)
class Workload:
    """A job's counts. `config` is None for a calibrate job, and `labelled` is 0 where nothing is trained.

    `backbones` are those that it must run, and `tried` those that `auto` may add. `learns` counts a policy.
    """

    size: GraphSize
    classes: int
    labelled: int = 0
    config: JobConfig | None = None
    backbones: tuple[BackboneEntry, ...] = ()
    tried: tuple[BackboneEntry, ...] = ()
    learns: bool = True

    @staticmethod
    def of_fitting(size: GraphSize, classes: int, labelled: int, config: JobConfig | None) -> "Workload":
        if config is None:
            return Workload(size, classes)
        first, *others = (BACKBONES[name] for name in candidates(config.backbone, config.preset))
        tried = tuple(entry for entry in others if not entry.tabular or classes <= MOST_TABULAR_CLASSES)
        return Workload(size, classes, labelled, config, (first,), tried)

    @staticmethod
    def of_scoring(size: GraphSize, model: ModelFile) -> "Workload":
        members = tuple(BACKBONES[name] for name in members_of(model.methods["backbone"]) if name in BACKBONES)
        return Workload(size, len(model.classes), 0, None if model.takes_scores else model.job_config, members)

    def at_least(self) -> "Workload":
        """Leave out the steps that a job skips when its first GCN leaves nothing to gain."""
        if self.config is None or self.config.preset != "default":
            return self
        tried = tuple(entry for entry in self.tried if not entry.tabular)
        return replace(self, tried=tried, learns=not self.backbones[0].rewards)

    @property
    def entries(self) -> tuple[BackboneEntry, ...]:
        return self.backbones + self.tried

    @property
    def hidden(self) -> int:
        return (self.config and self.config.training.hidden) or 128

    @property
    def trainings(self) -> int:
        """The GCNs that are trained side by side on a GPU."""
        return self.config.training.folds if self.config and self.config.preset == "default" else 1

    @property
    def degree(self) -> float:
        return 2 * self.size.edge_rows / max(self.size.nodes, 1)

    @property
    def dense_width(self) -> int:
        """The number of features if they are held as a dense matrix, or else 0."""
        size = self.size
        return (size.features or _SPECTRAL) if 2 * size.feature_values >= size.nodes * size.features else 0

    @property
    def components(self) -> int:
        """The width of the embeddings that are spread over the graph."""
        return min(self.size.features or _SPECTRAL, _COMPONENTS)

    @property
    def record(self) -> int:
        """The columns that a tabular backbone reads of each node."""
        return min(self.size.features, _MOST_COLUMNS) + _OF_EDGES

    @property
    def field(self) -> tuple[float, float]:
        """The nodes within one hop and within two of a training's labels, if the edges fell at random."""
        most = (self.config and self.config.training.max_neighbours) or math.inf
        targets = self.labelled * (1 - 1 / self.trainings if self.trainings > 1 else 1)
        inner = self._distinct(targets * (1 + min(self.degree, most)))
        return inner, self._distinct(inner * (1 + self.degree))

    def _distinct(self, draws: float) -> float:
        return -self.size.nodes * math.expm1(-draws / max(self.size.nodes, 1))
