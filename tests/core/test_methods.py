import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gerdq_core

BACKBONE = """
from dataclasses import dataclass
import numpy as np
from gerdq_core.backbones.base import Backbone

@dataclass
class Centres:
    x: np.ndarray
    centres: np.ndarray
    epochs = 1

    def logits(self, edges, nodes=None):
        smooth = edges.neighbour_mean() @ self.x + self.x
        return (smooth if nodes is None else smooth[nodes]) @ self.centres.T

    def state(self):
        return {"centres": self.centres}

class Toy(Backbone):
    def __init__(self, x, n_classes, settings, device):
        self.x, self.classes = x, range(n_classes)

    def train(self, edges, splits):
        return [Centres(self.x, np.array([self.x[split.y == k].mean(0) for k in self.classes])) for split in splits]

    def restore(self, state):
        return Centres(self.x, state["centres"])
"""
CALIBRATOR = """
from dataclasses import dataclass
import numpy as np
from gerdq_core.calibrators.pointwise import Pointwise

@dataclass(frozen=True)
class Toy(Pointwise):
    accuracy: float

    @classmethod
    def learn(cls, logits, y):
        return cls(np.mean(logits.argmax(1) == y))

    def apply(self, logits):
        return np.where(logits == logits.max(1, keepdims=True), self.accuracy, (1 - self.accuracy) / 2)
"""
JOB = """
import json
import numpy as np
from gerdq_core import Model
from gerdq_core.config import JobConfig
from gerdq_core.data.example import planted
from gerdq_core.data.labels import Labels
from gerdq_core.pipeline import run_gerdq

graph, y = planted(600, 3, signal=0.25)
config = JobConfig.of({"backbone": "toy", "calibrator": "toy", "reweighter": "none", "device": "cpu"})
result = run_gerdq(graph, Labels(("a", "b", "c"), np.where(np.arange(600) < 300, y, -1)), config)
result.model.save("model.npz")
again = Model.load("model.npz").predict(graph, device="cpu")
print(json.dumps({
    "methods": again.report.methods,
    "difference": abs(again.predictions.probs - result.predictions.probs)[300:].max(),
    "accuracy": (again.predictions.predicted == y)[300:].mean(),
    "tops": sorted(set(again.predictions.probs.max(1))),
}))
"""


def test_a_new_backbone_or_calibrator_is_one_file_and_one_line(tmp_path):
    package = shutil.copytree(Path(gerdq_core.__file__).parent, tmp_path / "gerdq_core")
    (package / "backbones/toy.py").write_text(BACKBONE)
    (package / "calibrators/toy.py").write_text(CALIBRATOR)
    tables = (package / "methods.py").read_text()
    tables = tables.replace("BACKBONES = {", 'BACKBONES = {\n"toy": BackboneEntry("toy:Toy"),')
    (package / "methods.py").write_text(tables.replace("CALIBRATORS = {", 'CALIBRATORS = {\n"toy": "toy:Toy",'))

    found = json.loads(subprocess.check_output([sys.executable, "-c", JOB], cwd=tmp_path))

    assert (found["methods"]["backbone"], found["methods"]["calibrator"]) == ("toy", "toy")
    assert found["difference"] < 1e-6
    assert found["accuracy"] > 0.6
    assert found["tops"] == [pytest.approx(found["accuracy"], abs=0.1)]
