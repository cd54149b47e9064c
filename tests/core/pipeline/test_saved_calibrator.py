import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from gerdq_core.config import CalibrateConfig, ScoreConfig
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.errors import InputError
from gerdq_core.pipeline import run_calibrate, run_score
from gerdq_core.pipeline.model import Model
from gerdq_core.pipeline.plain_calibrator import numbers_of
from gerdq_core.reporting import page
from tests.graphs import draw_labels, planted
from tests.new_nodes import request, without

GRAPH, Y = planted(600, 3, degree=20)
LOGITS = 6 * (np.eye(3)[Y] + 0.6 * np.random.default_rng(0).standard_normal((600, 3)))
CLASSES, NEW = ("c0", "c1", "c2"), np.arange(590, 600)
PRIOR = {"c0": 0.6, "c1": 0.3, "c2": 0.1}


@cache
def calibrated(calibrator="auto", prior=False):
    """The job's predictions, its unlabelled nodes, and its model as read from a file."""
    config = CalibrateConfig.of({"calibrator": calibrator, "class_prior": PRIOR if prior else None})
    result = run_calibrate(without(GRAPH, NEW), draw_labels(Y[:590], 200), Scores(CLASSES, LOGITS[:590]), config)
    result.model.save(file := io.BytesIO())
    return result.predictions, np.flatnonzero(~result.predictions.label_used), Model.load(io.BytesIO(file.getvalue()))


def score(model, scores, graph=GRAPH):
    return run_score(graph, Labels.empty(len(graph.node_ids)), model, ScoreConfig(), scores=scores)


@pytest.mark.parametrize(("calibrator", "prior"), [("auto", True), ("cagcn", False)])
def test_a_scoring_job_repeats_the_calibrate_job_whatever_the_columns_order(calibrator, prior):
    first, rest, model = calibrated(calibrator, prior)

    again = score(model, Scores(CLASSES[::-1], LOGITS[:590, ::-1]), without(GRAPH, NEW)).predictions

    assert_allclose(again.confidence[rest], first.confidence[rest], atol=1e-5)
    assert_array_equal(again.predicted[rest], first.predicted[rest])


@pytest.mark.parametrize("calibrator", ["none", "temperature", "vector", "ets"])
def test_the_plain_numbers_and_the_model_give_the_job_s_probabilities(calibrator):
    first, rest, model = calibrated(calibrator, prior=True)
    found, z = numbers_of(model), LOGITS[rest]
    offsets = [found.offsets[name] for name in CLASSES]

    if found.mix:
        mixed = found.mix[0] * softmax(z / found.temperature, 1) + found.mix[1] * softmax(z, 1) + found.mix[2] / 3
        by_hand = softmax(found.power * np.log(mixed) + offsets, 1)
    else:
        by_hand = softmax((z * list(found.scales.values()) if found.scales else z / found.temperature) + offsets, 1)

    assert_allclose(by_hand, first.probs[rest], atol=1e-9)
    assert_allclose(model.calibrate(z[:, ::-1], class_names=CLASSES[::-1]), by_hand[:, ::-1], atol=1e-9)


def test_one_logit_for_the_positive_class():
    y, logit = Y % 2, LOGITS[:, 1] - 3
    scores = Scores(("c0", "c1"), np.column_stack([0 * logit, logit]))
    result = run_calibrate(GRAPH, draw_labels(y, 200), scores, CalibrateConfig.of({"open_world": False}))
    rest, temperature = ~result.predictions.label_used, result.report.calibrator.temperature

    assert f"The temperature is {temperature:.5g}." in page.render(result.report, {"none": b""})
    assert_allclose(result.model.calibrate(logit, positive_class="c1")[rest], result.predictions.probs[rest, 1])
    assert_allclose(result.model.calibrate(-logit, positive_class="c0")[rest], result.predictions.probs[rest, 0])


def test_new_nodes_bring_their_logits_or_probabilities():
    model, (nodes, edges) = calibrated(prior=True)[2], request(GRAPH, NEW)
    batch, predictor = (
        model.predict(GRAPH, logits=LOGITS, class_names=CLASSES).predictions,
        model.online(without(GRAPH, NEW)),
    )
    forms = [lambda z: {"logits": z.tolist()}, lambda z: {"probs": dict(zip(CLASSES, softmax(z), strict=True))}]

    answer = predictor.predict([node | forms[k % 2](LOGITS[590 + k]) for k, node in enumerate(nodes)], edges)

    assert_allclose(answer.predictions.probs, batch.probs[NEW], atol=1e-9)
    assert_array_equal(answer.predictions.predicted, LOGITS[NEW].argmax(axis=1))
    assert answer.warnings == ()
    for bad in (
        {},
        {"logits": [1, 2]},
        {"logits": [1, 2, None]},
        {"probs": [2, 3, 1]},
        {"logits": dict.fromkeys("abc", 1)},
    ):
        with pytest.raises(InputError, match=r"nodes\[0\]: .*(logits|probs)"):
            predictor.predict([nodes[0] | bad])


def test_scores_that_do_not_suit_the_model_are_refused():
    model = calibrated(prior=True)[2]

    with pytest.raises(InputError, match="give those for this graph"):
        score(model, None)
    with pytest.raises(InputError, match='for "c0", "c1", but the calibrator was fitted on "c0", "c1", "c2"'):
        score(model, Scores(CLASSES[:2], LOGITS[:, :2]))
    with pytest.raises(InputError, match="makes its own scores"):
        replace(model, methods=model.methods | {"backbone": "gcn"}).calibrate(LOGITS, class_names=CLASSES)
    with pytest.raises(InputError, match="Name the columns"):
        model.calibrate(LOGITS)
    with pytest.raises(InputError, match="also reads the graph"):
        calibrated("cagcn", False)[2].calibrate(LOGITS, class_names=CLASSES)
