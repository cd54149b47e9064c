"""Labels, scores and audit answers for a graph that is already stored."""

import numpy as np
import pytest
from scipy.special import softmax

from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, read_answers, read_labels, read_scores
from tests.core.formats.uploads import source

IDS = np.array(["007", "7", "=1+1"], object)


@pytest.fixture
def scores(tmp_path):
    return lambda text, kind, ids=IDS: read_scores(source(tmp_path, "scores.csv", text), ids, kind, Limits())


def test_labels_join_by_id(tmp_path):
    labels = read_labels(
        source(tmp_path, "l.csv", "label,id,split\nb,'=1+1,test\na,007,train\n"), IDS, Options(), Limits()
    )
    assert (labels.classes, labels.y.tolist(), labels.split.tolist()) == (("a", "b"), [0, -1, 1], [1, 0, 3])


def test_a_label_set_without_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no labels"):
        read_labels(source(tmp_path, "l.csv", "id,label\n7,\n"), IDS, Options(), Limits())


@pytest.mark.parametrize(
    "text",
    [
        "id,b,a\n=1+1,6,5\n7,4,3\n007,2,1\n",
        "Model 3\n\nid;a;b;predicted;label\n007;1,0;2;b;0\n7;3;4;b;1\n=1+1;5;6;b;\n",
        ",a,b\n007,1,2\n7,3,4\n=1+1,5,6\n",
    ],
)
def test_scores_join_by_id_and_class_name(scores, text):
    found = scores(text, "logits")
    assert (found.classes, found.logits.tolist()) == (("a", "b"), [[1, 2], [3, 4], [5, 6]])


def test_logits_within_0_and_1_are_still_logits(scores):
    assert scores("id,a,b\n007,0.75,0.25\n", "logits", IDS[:1]).logits.tolist() == [[0.75, 0.25]]


@pytest.mark.parametrize(
    ("row", "kind", "expected"),
    [
        ("0.7501,0.25", "probs", [0.75, 0.25]),
        ("1,0", "probs", [1, 0]),
        ("0,-inf", "log_probs", [1, 0]),
        ("-0.2877,-1.3863", "log_probs", [0.75, 0.25]),
        ("-inf,-900", "logits", [0, 1]),
    ],
)
def test_every_kind_gives_finite_logits(scores, row, kind, expected):
    logits = scores(f"id,a,b\n007,{row}\n", kind, IDS[:1]).logits
    assert np.isfinite(logits).all()
    assert softmax(logits[0]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("id,a,b\n007,0.7,0.7\n", "probs", r"line 2: the probabilities sum to 1\.4"),
        ("id,a,b\n007,-0.5,1.5\n", "probs", "not a probability"),
        ("id,a,b\n007,0.5,0.5\n", "log_probs", "not a log-probability"),
        ("id,a,b\n007,1,NaN\n", "logits", 'line 2, column "b": "NaN"'),
        ("id,a,b\n007,1,2\n", "logits", 'no row for node "7"'),
        ("id,a,b\nghost,1,2\n", "logits", '"ghost" is not a node'),
        ("id,a,b\n7,1,2\n7,1,3\n", "logits", "one row for each node"),
        ("id,a\n007,1\n", "logits", "at least two classes"),
        ("007,1,2\n7,1,2\n", "logits", "must be a header"),
        ("id,a,b\n", "odds", "kind must be one of"),
    ],
)
def test_bad_scores_are_refused(scores, text, kind, message):
    with pytest.raises(InputError, match=message):
        scores(text, kind)


def test_answers_may_be_our_own_download_filled_in(tmp_path):
    text = "id,predicted,label\n'=1+1,a,'@home\n-5,a,b\n'tis,a,b\n7,a,\n"
    assert read_answers(source(tmp_path, "a.csv", text), Limits()) == {"=1+1": "@home", "-5": "b", "'tis": "b"}


def test_two_answers_for_one_node_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 3"):
        read_answers(source(tmp_path, "a.csv", "id,label\n7,a\n7,b\n"), Limits())
