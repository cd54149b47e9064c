"""Refusing a job that cannot succeed, before it starts. `memory` is the bytes that it may use, if known."""

from collections.abc import Sequence

import numpy as np

from gerdq_core.base.quoting import listing
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.graph import GraphSize
from gerdq_core.data.labels import Labels, Split, Task, divide
from gerdq_core.errors import InputError
from gerdq_core.methods import BACKBONES, POINTWISE_CALIBRATORS
from gerdq_core.preflight.memory import require_memory


def check_gerdq(size: GraphSize, labels: Labels, config: JobConfig, memory: int | None) -> Task:
    if not labels.count:
        raise InputError("The graph has no labels; add a `label` column to the nodes, or upload a label set.")
    if (rows := labels.timed) is not None:
        _check_timeline_settings(config)
        labels = Labels(labels.classes, rows.y, np.where(rows.is_test, Split.TEST, Split.TRAIN))
    task = divide(labels, config.unknown_classes)
    classes, labelled = task.supervision.classes, len(task.supervision.labelled)
    if not labelled:
        raise InputError(
            "No label is left to train on: all are in `test`, in no split, or in unknown_classes. "
            "Mark some labelled nodes `train`."
        )
    if len(classes) < 2:
        raise InputError(f"The labels outside `test` hold one known class, {listing(classes)}; label at least two.")
    _check_class_prior(config, classes)
    require_memory(size, len(classes), labelled if rows is None else 0, config if rows is None else None, memory)
    return task


def check_calibrate(
    size: GraphSize, labels: Labels, score_classes: Sequence[str], config: CalibrateConfig, memory: int | None
) -> Task:
    if labels.timed is not None:
        raise InputError(
            "These labels have times, but your scores have one row for each node. Calibrate on one label for each "
            "node, then serve the model under a name and send it the outcomes as they come."
        )
    if config.calibrator == "cagcn-st":
        raise InputError("cagcn-st retrains the model, which uploaded scores do not allow; choose cagcn.")
    task = divide(labels, config.unknown_classes, score_classes)
    supervision = task.supervision
    unseen = supervision.val if supervision.has_masks else supervision.train
    if not set(labels.classes) & set(score_classes):
        raise InputError(
            f"No label names a score column: the labels are {listing(labels.classes)}, "
            f"and the columns {listing(score_classes)}."
        )
    if not len(unseen) and (config.calibrator != "none" or config.open_world):
        raise InputError(
            "Calibration needs labels that your model never trained on: mark them `val`. "
            'To only measure the scores on `test`, set calibrator to "none" and open_world to false.'
        )
    if not len(unseen) and not (task.test.y >= 0).any():
        raise InputError("Measuring needs labels that your model never trained on: mark them `test`.")
    _check_class_prior(config, score_classes)
    require_memory(size, len(score_classes), 0, None, memory)
    return task


def _check_timeline_settings(config: JobConfig) -> None:
    backbones = [name for name, entry in BACKBONES.items() if name == "trees" or not (entry.tabular or "+" in name)]
    for setting, allowed in (
        ("preset", ["default"]),
        ("backbone", ["auto", *backbones]),
        ("calibrator", ["auto", *POINTWISE_CALIBRATORS]),
        ("reweighter", ["gerdq", "none", "uniform"]),
    ):
        if getattr(config, setting) not in allowed:
            raise InputError(f"On a timeline, {setting} must be one of {', '.join(allowed)}.")
    if config.text_encoder is not None:
        raise InputError("On a timeline, text is read by its words; leave text_encoder out.")


def _check_class_prior(config: CalibrateConfig, classes: Sequence[str]) -> None:
    if config.class_prior is None:
        return
    if strangers := sorted(set(config.class_prior) - set(classes)):
        raise InputError(f"class_prior names {listing(strangers)}, but the known classes are {listing(classes)}.")
    if missing := sorted(set(classes) - set(config.class_prior)):
        raise InputError(f"class_prior lacks {listing(missing)}; give the share of every known class.")
