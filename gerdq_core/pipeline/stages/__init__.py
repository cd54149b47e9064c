"""The stages of a model, in the one order that fitting, scoring and the model file all follow."""

from gerdq_core.data.model_file import ModelFile
from gerdq_core.pipeline.stages.base import Stage
from gerdq_core.pipeline.stages.calibration import Calibration
from gerdq_core.pipeline.stages.class_mix import ClassMix
from gerdq_core.pipeline.stages.classifier import Classifier
from gerdq_core.pipeline.stages.edge_weights import EdgeWeights
from gerdq_core.pipeline.stages.features import FeatureEncoding
from gerdq_core.pipeline.stages.given_scores import GivenScores
from gerdq_core.pipeline.stages.unknown import UnknownDetection

STAGES: tuple[type[Stage], ...] = (
    FeatureEncoding,
    EdgeWeights,
    Classifier,
    Calibration,
    UnknownDetection,
    ClassMix,
)
ON_GIVEN_SCORES = tuple(GivenScores if kind is Classifier else kind for kind in STAGES if kind is not EdgeWeights)
"""A calibrate job brings its logits."""


def stages_of(file: ModelFile) -> tuple[type[Stage], ...]:
    return ON_GIVEN_SCORES if file.takes_scores else STAGES
