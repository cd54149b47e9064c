"""Makes the backbones for one graph, and frees what they keep for every node."""

from dataclasses import replace
from functools import cached_property

from gerdq_core import backbones
from gerdq_core.backbones.base import Backbone, Caching
from gerdq_core.config import TrainingSettings
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.readout import Readout
from gerdq_core.features.tables import Tables
from gerdq_core.methods import BACKBONES, is_tabular
from gerdq_core.pipeline.values import Setup


class Workshop:
    def __init__(
        self, setup: Setup, inputs: Inputs, max_neighbours: int | None = None, tables: Tables | None = None
    ) -> None:
        """A newer graph brings its `tables`, read as the model file says."""
        self.setup, self.inputs, self.max_neighbours, self._given = setup, inputs, max_neighbours, tables
        self._caching: list[Caching] = []

    @cached_property
    def tables(self) -> Tables:
        graph, x = self.inputs.graph, self.inputs.described
        return self._given or Tables(graph, x, Readout.fit(graph, x, self.inputs.names, self.setup.config.seed))

    def create(self, name: str, settings: TrainingSettings | None = None) -> Backbone:
        setup, training = self.setup, self.setup.config.training
        if setup.own:
            return setup.own(self.inputs.x, len(setup.classes), settings or training, setup.device)
        if settings is None:
            settings = replace(training, max_neighbours=self.max_neighbours) if BACKBONES[name].has_gcn else training
        x = self.tables if is_tabular(name) else self.inputs.x
        backbone = backbones.create(name, x, len(setup.classes), settings, setup.device)
        self._caching += [backbone] if isinstance(backbone, Caching) else []
        return backbone

    def forget(self, tables: bool = True) -> None:
        """Free the rows that are kept for every node, before another step needs the room."""
        for backbone in self._caching:
            backbone.forget()
        if tables and "tables" in vars(self):
            self.tables.forget()
