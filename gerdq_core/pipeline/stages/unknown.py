"""The stage that gives each node its p_unknown."""

from dataclasses import dataclass, replace
from typing import Self

from gerdq_core import open_world
from gerdq_core.base.arrays import State, nest, unnest
from gerdq_core.data.model_file import ModelFile
from gerdq_core.pipeline.stages.base import Fitting, Run, Scoring, Stage
from gerdq_core.selection.trained import Holdout


@dataclass(frozen=True, eq=False)
class UnknownDetection(Stage):
    activity, share = "finding unknown nodes", 0.08
    parameters: State

    @classmethod
    def fit(cls, run: Fitting) -> Self | None:
        if not run.config.open_world:
            return None
        single_model = isinstance(run.trained, Holdout)
        estimate = open_world.estimate(_observed(run), run.supervision, run.trained_on, run.config.seed, single_model)
        _adopt(run, estimate)
        return cls(estimate.state)

    @classmethod
    def restore(cls, file: ModelFile) -> Self | None:
        return cls(unnest("open_world", file.state)) if file.job_config.open_world else None

    def apply(self, run: Scoring) -> None:
        _adopt(run, open_world.apply(self.parameters, _observed(run), run.previous))

    def state(self) -> State:
        return nest("open_world", self.parameters)


def _observed(run: Run) -> open_world.Observed:
    return open_world.Observed(run.graph.edges, run.inputs.embedding, run.logits, run.probs, run.device)


def _adopt(run: Run, estimate: open_world.Estimate) -> None:
    clusters = open_world.describe_clusters(run.graph, _observed(run), estimate, run.classes, run.config.seed)
    run.p_unknown, run.open_world = estimate.p_unknown, replace(estimate.summary, clusters=clusters)
    run.warnings += estimate.warnings
