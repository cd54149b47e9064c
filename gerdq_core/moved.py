"""Keeps released import paths working: an old module name imports the module that now holds its contents."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "arrays": "base.arrays",
    "crossfit": "selection.crossfit",
    "edges": "data.edges",
    "embedding": "features.embedding",
    "example": "data.example",
    "findings": "data.findings",
    "graph": "data.graph",
    "labels": "data.labels",
    "memory": "preflight.memory",
    "model": "pipeline.model",
    "notebook": "api",
    "predictions": "data.predictions",
    "progress": "base.progress",
    "pyg": "data.pyg",
    "result": "pipeline.model",
    "runtime": "compute.runtime",
}


class MovedModules(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        return ModuleSpec(fullname, self) if package == __package__ and name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever `sys.modules` holds afterwards, so both names give one module.
        sys.modules[module.__name__] = import_module(f"{__package__}.{MOVED[module.__name__.partition('.')[2]]}")
