"""The summary of a fit as arrays, so that a scoring job reports on the same footing."""

import numpy as np

from gerdq_core.base.arrays import StateDict
from gerdq_core.data.findings import OpenWorld


def save_summary(summary: OpenWorld) -> StateDict:
    state: StateDict = {"margins": np.array(summary.unknown_share_interval) - summary.unknown_share}
    state |= {"detected": np.array(summary.detected), "evidence": np.array(summary.evidence)}
    if summary.labels_look_random is not None:
        state |= {"selection_signs": np.array(summary.selection_signs, str), "anchored": np.array(summary.anchored)}
        state["random_sample"] = np.array([summary.random_labels, summary.random_unknown])
    return state


def restore_summary(state: StateDict) -> OpenWorld:
    """Rebuild all but the share and its interval, which are the newer graph's own."""
    detected, evidence = bool(state["detected"]), float(state["evidence"])
    if "selection_signs" not in state:
        return OpenWorld(detected, 0.0, (0.0, 0.0), evidence)
    signs, sample = tuple(state["selection_signs"].tolist()), state["random_sample"].tolist()
    return OpenWorld(detected, 0.0, (0.0, 0.0), evidence, (), not signs, signs, bool(state["anchored"]), *sample)
