"""The stages of a model, in the one order that fitting, scoring and the model file all follow."""

from gerdq_core.pipeline.stages.base import Stage
from gerdq_core.pipeline.stages.calibration import Calibration
from gerdq_core.pipeline.stages.class_mix import ClassMix
from gerdq_core.pipeline.stages.classifier import Classifier
from gerdq_core.pipeline.stages.drift import DriftBaseline
from gerdq_core.pipeline.stages.edge_weights import EdgeWeights
from gerdq_core.pipeline.stages.features import FeatureEncoding
from gerdq_core.pipeline.stages.unknown import UnknownDetection

STAGES: tuple[type[Stage], ...] = (
    FeatureEncoding,
    EdgeWeights,
    Classifier,
    Calibration,
    UnknownDetection,
    ClassMix,
    DriftBaseline,
)
ON_GIVEN_SCORES = tuple(kind for kind in STAGES if kind not in (EdgeWeights, Classifier, DriftBaseline))
"""A calibrate job brings its logits, and keeps no model."""
