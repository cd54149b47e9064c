"""The stage from features and reweighted edges to logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from gerdq_core.backbones.base import Backbone, Network
from gerdq_core.backbones.blend import BlendNetwork
from gerdq_core.backbones.importance import column_importances
from gerdq_core.backbones.online import Ensemble, Neighbourhood
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.progress import Progress
from gerdq_core.config import TrainingSettings
from gerdq_core.data.findings import BackboneChoice, ColumnImportance
from gerdq_core.data.model_file import ModelFile
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.readout import Readout
from gerdq_core.features.tables import Tables
from gerdq_core.features.witnesses import STRANGERS, Witnesses
from gerdq_core.methods import BACKBONES, candidates, is_tabular, members_of
from gerdq_core.pipeline.values import Logits, Setup, Subjects, Surroundings, Weights
from gerdq_core.pipeline.workshop import Workshop
from gerdq_core.selection.backbone import stack_backbones, try_backbones
from gerdq_core.selection.crossfit import mean_logits
from gerdq_core.selection.trained import CrossFitted, Holdout

OnlineLogits = Callable[[Subjects, Inputs, Weights, Surroundings], Logits]


@dataclass(frozen=True, eq=False)
class Training:
    """The trained networks with their logits, and what the report says of them. `candidates` hold logits."""

    trained: CrossFitted | Holdout
    choice: BackboneChoice | None = None
    candidates: dict[str, FloatArray] = field(default_factory=dict)
    columns: tuple[ColumnImportance, ...] = ()


@dataclass(frozen=True, eq=False)
class Classifier:
    """Averages the networks' logits. Where the user's own model gives the logits, it has no `networks`.

    `backbone` joins the members of a stack by `+`. `readout` and `witnesses` are there when one of them is tabular.
    """

    backbone: str
    networks: Sequence[StateDict]
    trained_on: IntArray
    readout: Readout | None = None
    witnesses: Witnesses | None = None

    @classmethod
    def fit(
        cls,
        workshop: Workshop,
        backbone: str,
        first: CrossFitted | Holdout,
        weights: Weights,
        tested: IntArray,
        progress: Progress,
    ) -> tuple[Self, Training]:
        """Stack the other candidates with the `first`, which chose the weights."""
        config, training = workshop.setup.config, Training(first)
        if len(names := candidates(config.backbone, config.preset)) > 1 and not workshop.setup.own:
            assert isinstance(first, CrossFitted)
            training = _stack(names, workshop, first, weights, tested, progress)
        name, trained = training.choice.choice if training.choice else backbone, training.trained
        stage = cls(name, [network.state() for network in trained.networks], trained.seen)
        if is_tabular(name):
            training = replace(training, columns=column_importances(trained.networks, weights.edges))
            witnesses = Witnesses.fit(workshop.inputs, np.union1d(trained.held_out, trained.seen))
            stage = replace(stage, readout=workshop.tables.readout, witnesses=witnesses)
        workshop.forget()
        return stage, training

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        networks = [unnest(f"networks/{number}", file.state) for number in range(file.networks)]
        readout = Readout.restore(state) if (state := unnest("schema", file.state)) else None
        witnesses = Witnesses(**unnest("witnesses", file.state)) if readout else None
        return cls(file.methods["backbone"], networks, file.state["trained_on"], readout, witnesses)

    def apply(
        self, setup: Setup, subjects: Subjects, inputs: Inputs, weights: Weights, given: FloatArray | None
    ) -> Logits:
        trained_on = np.flatnonzero(np.isin(subjects.previous, self.trained_on))
        if given is not None:
            return Logits(given, trained_on)
        strangers, warnings = self.check(subjects, inputs)
        previous = np.full(len(subjects.previous), -1) if strangers else subjects.previous
        tables = Tables(inputs.graph, inputs.described, self.readout, previous) if self.readout else None
        workshop = Workshop(setup, inputs, setup.config.training.max_neighbours, tables)
        members = {name: workshop.create(name) for name in members_of(self.backbone)}
        networks: list[Network] = [
            BlendNetwork.restore(members, state) if len(members) > 1 else members[self.backbone].restore(state)
            for state in self.networks
        ]
        return Logits(mean_logits(networks, [weights.edges] * len(networks)), trained_on, warnings)

    def check(self, subjects: Subjects, inputs: Inputs) -> tuple[bool, tuple[str, ...]]:
        """Tell whether the graph's ids name other nodes than the fitted one's, and what to warn of."""
        strangers = bool(self.witnesses and self.witnesses.contradict(inputs, subjects.previous))
        return strangers, (*(self.readout.check(inputs.graph) if self.readout else ()), *[STRANGERS] * strangers)

    def online(self, strangers: bool) -> OnlineLogits:
        ensemble, readout = Ensemble(self.backbone, self.networks), self.readout

        def logits(subjects: Subjects, inputs: Inputs, weights: Weights, around: Surroundings) -> Logits:
            previous = np.full(len(subjects.previous), -1) if strangers else subjects.previous
            near = Neighbourhood(around.graph, weights.edges, around.scope, around.count, inputs, previous, readout)
            return Logits(ensemble.logits(near))

        return logits

    def state(self) -> StateDict:
        state: StateDict = {"trained_on": self.trained_on}
        if self.readout and self.witnesses:
            state |= nest("schema", self.readout.state()) | nest("witnesses", self.witnesses.state())
        for number, network in enumerate(self.networks):
            state |= nest(f"networks/{number}", network)
        return state


def _stack(
    names: Sequence[str], workshop: Workshop, first: CrossFitted, weights: Weights, tested: IntArray, progress: Progress
) -> Training:
    def create(name: str, epochs: int | None) -> Backbone:
        workshop.forget(tables=False)
        if BACKBONES[name].tabular:
            workshop.setup.require_room()
        # The job's training settings are the GCN's.
        return workshop.create(name, TrainingSettings(epochs=epochs) if BACKBONES[name].tabular else None)

    fits = try_backbones(names, first.judged, create, progress)
    if not any(map(is_tabular, fits)) and "tables" in vars(workshop):
        workshop.tables.forget()
    progress("predicting", 0.8)
    stacked = stack_backbones(names, fits, first, create, weights.edges)
    return Training(stacked.trained, stacked.choice, stacked.controls(tested) if workshop.setup.config.controls else {})
