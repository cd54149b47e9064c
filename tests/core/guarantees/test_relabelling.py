from dataclasses import replace

import numpy as np
import pytest

from gerdq_core.data.labels import Labels, Split
from gerdq_core.errors import InputError
from gerdq_core.guarantees import Audit, add_answers, answer_audit, draw_audit
from gerdq_core.guarantees.answers import preview_sheet
from tests.jobs_by_hand import unlabelled, with_confidence

LABELS = Labels(("b", "d"), np.array([0, 1, -1, -1, -1, -1]))
PREDICTIONS = replace(
    unlabelled([[p, 1 - p] for p in (1, 0, 0.9, 0.9, 0.9, 0.6)], classes=("b", "d")), label_used=LABELS.y >= 0
)
NONE, TRAIN, VAL, RANDOM = Split.NONE, Split.TRAIN, Split.VAL, Split.RANDOM


def names(labels):
    return [labels.classes[k] if k >= 0 else None for k in labels.y]


def audit_of(texts, **design):
    audit = Audit(np.arange(2, 2 + len(texts)), np.zeros(len(texts), int), **design)
    return {"audit": answer_audit(PREDICTIONS, audit, texts), "audit_labels": texts}


def test_a_review_adds_selected_labels_and_corrects_old_ones():
    labels = add_answers(LABELS, PREDICTIONS, review={2: "a", 0: "d"})
    assert (names(labels), labels.classes, labels.split) == (["d", "d", "a", None, None, None], ("a", "d"), None)
    assert np.flatnonzero(labels.selected).tolist() == [2]


@pytest.mark.parametrize(("own_scores", "fitted"), [(False, TRAIN), (True, VAL)])
def test_an_audit_becomes_the_random_labels(own_scores, fitted):
    labels = add_answers(
        LABELS, PREDICTIONS, review={5: "new"}, own_scores=own_scores, **audit_of(["d", "boks", "new"])
    )
    assert names(labels) == ["b", "d", "d", "none of these", "new", "new"]
    assert labels.split.tolist() == [fitted, fitted, RANDOM, RANDOM, RANDOM, fitted]
    assert labels.frame[2:].all() and np.flatnonzero(labels.selected).tolist() == [5]


def test_an_audit_above_a_floor_anchors_only_its_frame_and_one_of_a_class_nothing():
    floored = add_answers(LABELS, PREDICTIONS, **audit_of(["b"], min_confidence=0.8))
    assert (np.flatnonzero(floored.frame).tolist(), floored.split[2]) == ([2, 3, 4], RANDOM)
    one_class = add_answers(LABELS, PREDICTIONS, **audit_of(["b"], min_confidence=0.8, class_name="b"))
    assert one_class.split is None and one_class.selected[2]

    later = add_answers(floored, PREDICTIONS, audit=Audit(np.array([5]), np.array([1])))
    assert (later.split.tolist(), later.frame) == ([TRAIN, TRAIN, TRAIN, NONE, NONE, RANDOM], None)


def test_an_audit_with_its_hard_nodes_skipped_is_refused_but_not_one_that_stopped_early():
    assert add_answers(LABELS, PREDICTIONS, **audit_of(["b", "b", None, None])).count == 4
    with pytest.raises(InputError, match="2 of the audit's first 4 nodes have no answer"):
        add_answers(LABELS, PREDICTIONS, **audit_of(["b", None, None, "b"]))


def test_the_next_job_does_not_draw_what_the_audit_skipped():
    before = with_confidence(np.tile([0.5, 0.9], 2000))
    used = np.isin(np.arange(4000), draw_audit(before, 300, 0.8).nodes)
    drawn = draw_audit(replace(before, label_used=used), 300).nodes
    # 1,700 of the 3,700 nodes that are left lie above the old floor. The old order would begin with almost none.
    assert np.mean(drawn % 2) == pytest.approx(17 / 37, abs=0.1)


def test_a_preview_names_typos_changes_and_strangers():
    sheet = {"1": "boks", "2": "gmaes", "3": "?", "4": "games", "5": "Unknown", "6": "boks", "x": "books"}
    found = preview_sheet(sheet, {"4": "books", "7": "books"}, set("12345678"), ("books", "games"))
    assert [(slip.label, slip.ids, slip.suggestion) for slip in found.unrecognised] == [
        ("boks", ("1", "6"), "books"),
        ("gmaes", ("2",), "games"),
        ("?", ("3",), None),
    ]
    assert (found.added, found.n_answered, found.missing, found.blank, found.strangers) == (5, 7, 1, 2, ("x",))
    assert (found.changed[0].before, found.answers["5"]) == ("books", "none of these")
