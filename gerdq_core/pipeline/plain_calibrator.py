"""A model's calibrator and class mix, as a few numbers that work without the graph."""

import numpy as np

from gerdq_core.data.findings import CalibratorNumbers
from gerdq_core.data.model_file import ModelFile
from gerdq_core.methods import POINTWISE_CALIBRATORS

_MIXED = (
    "softmax(power * log(mix[0] * softmax(logits / temperature) + mix[1] * softmax(logits) + mix[2] / C) + offsets)"
)


def numbers_of(model: ModelFile) -> CalibratorNumbers | None:
    """Fold both stages into one formula. None when the probabilities also depend on the graph."""
    name, state = model.methods["calibrator"], model.state
    if name not in POINTWISE_CALIBRATORS or "open_world/taught" in state:
        return None
    power, ones = float(state.get("class_scale", 1)), np.ones(len(model.classes))
    offsets = state.get("class_offsets", 0 * ones) + power * state.get("calibrator/offset", 0)
    by_class = dict(zip(model.classes, (offsets - offsets.mean()).tolist(), strict=True))
    temperature = float(state.get("calibrator/temperature", 1))
    if name == "ets":
        mix = tuple(state["calibrator/mix"].tolist())
        return CalibratorNumbers(name, _MIXED, by_class, temperature, mix=mix, power=power)
    scales = power * state.get("calibrator/scale", ones / temperature)
    if scales[0] > 0 and np.ptp(scales) <= 1e-12 * scales[0]:
        return CalibratorNumbers(name, "softmax(logits / temperature + offsets)", by_class, float(1 / scales[0]))
    named = dict(zip(model.classes, scales.tolist(), strict=True))
    return CalibratorNumbers(name, "softmax(logits * scales + offsets)", by_class, scales=named)
