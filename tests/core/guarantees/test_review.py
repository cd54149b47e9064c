from dataclasses import replace

import numpy as np
import pytest

from gerdq_core.errors import InputError
from gerdq_core.guarantees import review_queue
from tests.jobs_by_hand import unlabelled

GIVEN = np.array([-1, -1, -1, -1, -1, 1, 1, 0])
PREDICTIONS = replace(
    unlabelled(
        [[0.9, 0.1, 0], [0.9, 0.1, 0], [0.5, 0.5, 0], [0.3, 0.32, 0.38], [0, 0.49, 0.51], [0.97, 0.02, 0.01]]
        + [[0.52, 0.48, 0]] * 2,
        np.array([0, 0.7, 0.9, 0, 0, 0, 0, 0]),
    ),
    given=GIVEN,
    label_used=GIVEN >= 0,
)


def test_reasons_take_turns_with_their_strongest_first():
    queue = review_queue(PREDICTIONS)
    assert [(item.node, item.reason) for item in queue.items] == [
        (5, "label_looks_wrong"),
        (2, "likely_unknown"),
        (4, "torn"),
        (1, "likely_unknown"),
        (3, "torn"),
    ]
    assert queue.counts == {"label_looks_wrong": 1, "likely_unknown": 2, "torn": 2}
    assert queue.items[0].detail == 'Labelled "c1" (2%), but looks like "c0" (97%).'
    assert (queue.items[2].predicted, queue.items[2].runner_up) == ("c2", "c1")


def test_pages_and_filters():
    assert [item.node for item in review_queue(PREDICTIONS, limit=2, offset=2).items] == [4, 1]
    assert [item.node for item in review_queue(PREDICTIONS, offset=1, reason="torn").items] == [3]
    with pytest.raises(InputError, match="likely_unknown"):
        review_queue(PREDICTIONS, reason="unknown")


def test_the_first_page_spreads_over_the_suspects_and_their_clusters():
    # Strength falls with position, so the 50 strongest would all be of the first cluster.
    cluster = np.repeat([0, 1, 2, -1], [600, 380, 20, 500])
    p_unknown = np.where(cluster >= 0, np.linspace(1, 0.6, 1500), 0)
    predictions = replace(unlabelled([[0.9, 0.1]] * 1500, p_unknown), cluster=cluster)

    page = review_queue(predictions, 50, reason="likely_unknown").items
    rest = review_queue(predictions, 2000, 50, reason="likely_unknown").items

    assert [item.cluster for item in page[:3]] == [0, 1, 2]
    assert np.bincount([item.cluster for item in page]).tolist() == [30, 19, 1]
    assert 200 < np.mean([item.node for item in page if item.cluster == 0]) < 400
    assert sorted(item.node for item in (*page, *rest)) == list(range(1000))


def test_a_withheld_p_unknown_keeps_its_ranking():
    predictions = replace(unlabelled([[0.9, 0.1]] * 100), suspicion=np.arange(100.0))
    items = review_queue(predictions, reason="likely_unknown").items
    assert items[0].node == 99 and {item.node for item in items} == set(range(90, 100))
    assert "%" not in items[0].detail
