"""The stage that gives each node its p_unknown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from gerdq_core import open_world
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, blocks, nest, unnest
from gerdq_core.calibrators.temperature import Temperature
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Supervision
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.scope import Keeping
from gerdq_core.open_world.age import find_age_bias, youngest
from gerdq_core.open_world.clusters import find_clusters
from gerdq_core.pipeline.values import Logits, Probabilities, Setup, Subjects, Surroundings
from gerdq_core.selection.trained import CrossFitted, Holdout

OnlineUnknowns = Callable[[Subjects, Inputs, Logits, Probabilities, Surroundings], Probabilities]
_REMEMBERED = 3000


@dataclass(frozen=True, eq=False)
class UnknownDetection:
    """The open-world fit, and the columns that it leaves out because they tell a node's age.

    `memory` holds some `nodes` of the fitted graph and their `embedding` then. Old nodes change as they age, so new
    ones are compared with what those were.
    """

    parameters: StateDict
    age_columns: tuple[str, ...]
    memory: StateDict

    @classmethod
    def fit(
        cls,
        setup: Setup,
        subjects: Subjects,
        inputs: Inputs,
        trained: CrossFitted | Holdout,
        found: Probabilities,
        supervision: Supervision,
    ) -> tuple[Self, Probabilities]:
        config = setup.config
        selected = np.setdiff1d(supervision.labelled, np.union1d(supervision.random, supervision.reviewed))
        age = find_age_bias(subjects.graph, selected, np.flatnonzero(subjects.unlabelled), config.age_column)
        observed = _observe(subjects, inputs, trained.logits, found, age.columns)
        estimate = open_world.estimate(
            replace(observed, confidence=plain_confidence(trained, supervision.y)),
            supervision,
            trained.seen,
            config.seed,
            isinstance(trained, Holdout),
            labelling=config.labelling,
            signs=age.signs,
        )
        memory: StateDict = {}
        if (own := _own_features(subjects, inputs, age.columns, observed.embedding)) is not None:
            nodes = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(subjects.classified))[:_REMEMBERED])
            memory = {"nodes": nodes, "embedding": own[nodes].astype(np.float16)}
        return cls(estimate.state, age.columns, memory), _with_estimate(setup, subjects, found, observed, estimate)

    @classmethod
    def restore(cls, file: ModelFile) -> Self | None:
        ages = tuple(map(str, file.state.get("age_columns", ())))
        parameters, memory = unnest("open_world", file.state), unnest("memory", file.state)
        return cls(parameters, ages, memory) if file.job_config.open_world else None

    def apply(
        self, setup: Setup, subjects: Subjects, inputs: Inputs, logits: Logits, found: Probabilities
    ) -> Probabilities:
        observed = _observe(subjects, inputs, logits.values, found, self.age_columns)

        def own() -> tuple[FloatArray, IntArray] | None:
            if (rows := _own_features(subjects, inputs, self.age_columns, observed.embedding)) is None:
                return None
            if not self.memory:
                return rows, np.flatnonzero((subjects.previous >= 0) & subjects.classified)
            old, rows = np.flatnonzero(np.isin(subjects.previous, self.memory["nodes"])), rows.copy()
            rows[old] = self.memory["embedding"][np.searchsorted(self.memory["nodes"], subjects.previous[old])]
            # New nodes are young, so they are set against old ones as those were while they were as young.
            return rows, youngest(subjects.graph, old, np.flatnonzero((subjects.previous < 0) & subjects.classified))

        estimate = open_world.apply(self.parameters, observed, subjects.previous, own, inputs.encoder is not None)
        return _with_estimate(setup, subjects, found, observed, estimate)

    def online(self) -> OnlineUnknowns | None:
        detector, age_columns = open_world.NewNodeDetector(self.parameters), self.age_columns

        def unknowns(
            subjects: Subjects, inputs: Inputs, logits: Logits, found: Probabilities, around: Surroundings
        ) -> Probabilities:
            observed = _observe(subjects, inputs, logits.values, found, age_columns, around.graph)
            if isinstance(around.scope, Keeping):
                detector.keep(observed, around.scope, has_features=inputs.encoder is not None)
                return found
            probs, p_unknown = detector.predict(observed, around.scope)
            return replace(found, probs=probs, p_unknown=p_unknown * subjects.classified)

        return None if detector.finds_none else unknowns

    def state(self) -> StateDict:
        ages = {"age_columns": np.array(self.age_columns, str)}
        return nest("open_world", self.parameters) | nest("memory", self.memory) | ages


def plain_confidence(trained: CrossFitted | Holdout, y: IntArray) -> FloatArray:
    """Compute each node's top probability [N] from the chosen model alone, at one temperature.

    Unlike the reported confidence, it can be compared between labelled nodes and the others. A labelled node's
    reported row comes from another fit of the calibrator, and under nested selection even from a refused candidate.
    """
    logits = trained.judged.out_of_fold.merged(trained.logits) if isinstance(trained, CrossFitted) else trained.logits
    scaling = Temperature.learn(logits[trained.held_out].astype(np.float64), y[trained.held_out])
    return np.concatenate([scaling.apply(logits[rows].astype(np.float64)).max(axis=1) for rows in blocks(len(logits))])


def _observe(
    subjects: Subjects,
    inputs: Inputs,
    logits: FloatArray,
    found: Probabilities,
    age_columns: tuple[str, ...],
    around: Graph | None = None,
) -> open_world.Observed:
    edges, embedding = (around or subjects.graph).edges, _embedding(inputs, age_columns)
    return open_world.Observed(edges, embedding, logits, found.probs, inputs.device, subjects.target)


def _embedding(inputs: Inputs, without: tuple[str, ...], graph: Graph | None = None) -> FloatArray:
    if not (without or graph) or (encoder := inputs.encoder) is None:
        return inputs.embedding
    blind = replace(encoder, scaling="auto", scale=encoder.scale * ~np.isin(encoder.names, without))
    return inputs.projection.transform(blind.transform(graph or inputs.graph))


def _own_features(
    subjects: Subjects, inputs: Inputs, without: tuple[str, ...], embedding: FloatArray
) -> FloatArray | None:
    """Embed each old node as if it were new: without the words and categories that no other old node has.

    A new node's own rare words are not in the vocabulary, and that alone would set it apart. Nodes without features
    cannot be compared at all: the old ones have an eigenvector's entries, and the new ones their neighbours' mean.
    """
    graph, encoder = subjects.graph, inputs.encoder
    if encoder is None:
        return None
    if not (counted := set(compress(encoder.names, encoder.is_count))):
        return embedding
    is_old = np.repeat(subjects.previous >= 0, np.diff(graph.features.indptr))
    lone = np.bincount(graph.features.indices[is_old], minlength=graph.features.shape[1]) == 1
    lone &= np.array([name in counted for name in graph.feature_names], bool)
    if not lone.any():
        return embedding
    features = graph.features.copy()
    features.data[is_old & lone[features.indices]] = 0
    # The sentences' vectors are kept by graph, and these columns change none of them.
    lacking = replace(graph, features=features)
    if encoder.sentences:
        encoder.sentences.share(graph, lacking)
    return _embedding(inputs, without, lacking)


def _with_estimate(
    setup: Setup, subjects: Subjects, found: Probabilities, observed: open_world.Observed, estimate: open_world.Estimate
) -> Probabilities:
    clusters, cluster = find_clusters(subjects.graph, observed, estimate, setup.classes, setup.config.seed)
    if estimate.probs is not None:
        found = replace(found, probs=estimate.probs, methods=found.methods | {"class_mix": "review"})
    return replace(
        found,
        p_unknown=estimate.p_unknown,
        suspicion=estimate.suspicion,
        cluster=cluster,
        open_world=replace(estimate.summary, clusters=clusters),
        warnings=found.warnings + estimate.warnings,
    )
