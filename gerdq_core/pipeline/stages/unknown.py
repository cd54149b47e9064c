"""The stage that gives each node its p_unknown."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gerdq_core import open_world
from gerdq_core.base.arrays import FloatArray, State, nest, unnest
from gerdq_core.data.model_file import ModelFile
from gerdq_core.open_world.age import find_age_bias
from gerdq_core.open_world.clusters import find_clusters
from gerdq_core.pipeline.stages.base import Fitting, Run, Scoring, Stage
from gerdq_core.selection.trained import Holdout


@dataclass(frozen=True, eq=False)
class UnknownDetection(Stage):
    """The open-world fit, and the columns that it leaves out because they tell a node's age."""

    activity, share = "finding unknown nodes", 0.08
    parameters: State
    age_columns: tuple[str, ...]

    @classmethod
    def fit(cls, run: Fitting) -> Self | None:
        config, supervision = run.config, run.supervision
        if not config.open_world:
            return None
        config.check_columns(run.graph.feature_names)
        selected = np.setdiff1d(supervision.labelled, np.union1d(supervision.random, supervision.reviewed))
        age = find_age_bias(run.graph, selected, np.flatnonzero(run.predictions().unlabelled), config.age_column)
        observed, single_model = _observe(run, age.columns), isinstance(run.trained, Holdout)
        estimate = open_world.estimate(
            observed,
            supervision,
            run.trained_on,
            config.seed,
            single_model,
            labelling=config.labelling,
            signs=age.signs,
        )
        _adopt(run, observed, estimate)
        return cls(estimate.state, age.columns)

    @classmethod
    def restore(cls, file: ModelFile) -> Self | None:
        ages = tuple(map(str, file.state.get("age_columns", ())))
        return cls(unnest("open_world", file.state), ages) if file.job_config.open_world else None

    def apply(self, run: Scoring) -> None:
        observed = _observe(run, self.age_columns)
        _adopt(run, observed, open_world.apply(self.parameters, observed, run.previous))

    def state(self) -> State:
        return nest("open_world", self.parameters) | {"age_columns": np.array(self.age_columns, str)}


def _observe(run: Run, age_columns: tuple[str, ...]) -> open_world.Observed:
    return open_world.Observed(
        run.graph.edges, _embedding(run, age_columns), run.logits, run.probs, run.device, run.target
    )


def _embedding(run: Run, without: tuple[str, ...]) -> FloatArray:
    encoder = run.inputs.encoder
    if not without or encoder is None:
        return run.inputs.embedding
    blind = replace(encoder, scaling="auto", scale=encoder.scale * ~np.isin(encoder.names, without))
    return run.inputs.projection.transform(blind.transform(run.graph))


def _adopt(run: Run, observed: open_world.Observed, estimate: open_world.Estimate) -> None:
    clusters, run.cluster = find_clusters(run.graph, observed, estimate, run.classes, run.config.seed)
    run.p_unknown, run.suspicion = estimate.p_unknown, estimate.suspicion
    run.open_world, run.warnings = replace(estimate.summary, clusters=clusters), run.warnings + estimate.warnings
    if estimate.probs is not None:
        run.probs, run.methods["class_mix"] = estimate.probs, "review"
