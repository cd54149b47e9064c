"""Labels, scores and audit answers for a graph that is already stored."""

import numpy as np
import pytest
from scipy.special import softmax

from gerdq_core.data.labels import Labels
from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, read_answers, read_label_upload, read_score_upload
from tests.core.formats.uploads import source

IDS = np.array(["007", "7", "=1+1"], object)


@pytest.fixture
def scores(tmp_path):
    return lambda text, kind, ids=IDS: (
        read_score_upload(source(tmp_path, "scores.csv", text), ids, kind, Limits()).scores
    )


def test_labels_join_by_id(tmp_path):
    labels = read_label_upload(
        source(tmp_path, "l.csv", "label,id,split\nb,'=1+1,test\na,007,train\n"), IDS, Options(), Limits()
    ).labels
    assert (labels.classes, labels.y.tolist(), labels.split.tolist()) == (("a", "b"), [0, -1, 1], [1, 0, 3])


def test_a_label_set_without_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no labels"):
        read_label_upload(source(tmp_path, "l.csv", "id,label\n7,\n"), IDS, Options(), Limits())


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


@pytest.fixture
def upload(tmp_path):
    def read(text, kind="logits", classes=("fraud", "ok"), **given):
        labels = Labels(classes, np.arange(3) % len(classes))
        return read_score_upload(source(tmp_path, "s.csv", text), IDS, kind, Limits(), labels=labels, **given)

    return read


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("probs", "id,score\n7,0.5\n007,0.8\n=1+1,0\n"),
        ("probs", "7;50%\n007;80%\n=1+1;0%\n"),
        ("logits", "id,z,pred\n7,0,0\n007,1.386294,1\n=1+1,-inf,0\n"),
        ("log_probs", "id,z\n7,-0.6931472\n007,-0.223144\n=1+1,-inf\n"),
    ],
)
@pytest.mark.parametrize(("positive", "column"), [("fraud", 0), ("ok", 1)])
def test_a_single_score_decides_above_a_half(upload, kind, text, positive, column):
    found = upload(text, kind, positive_class=positive).scores
    assert found.classes == ("fraud", "ok")
    assert softmax(found.logits, axis=1)[:, column] == pytest.approx([0.8, 0.5, 0], abs=1e-6)
    assert (found.logits.argmax(axis=1) == column).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("id,p\n7,1\n", {"positive_class": "frad"}, 'the labels are "fraud", "ok"'),
        ("id,p\n7,1\n", {"positive_class": "a", "classes": ("a", "b", "c")}, "for two classes"),
        ("id,p,q\n7,1,0\n", {"positive_class": "ok"}, "no single column"),
        ("id,p\n7,80\n", {"positive_class": "ok", "kind": "probs"}, "not a probability"),
    ],
)
def test_a_bad_single_score_is_refused(upload, text, given, message):
    with pytest.raises(InputError, match=message):
        upload(text, **given)


@pytest.mark.parametrize("header", ["ID,OK,FRAUD,PRED", "id,prob_ok,prob_fraud,confidence", "id,ok,fraud,y_true"])
def test_score_columns_find_the_labels_classes(upload, header):
    found = upload(f"{header}\n007,1,2,0\n7,3,4,1\n=1+1,5,6,0\n")
    assert (found.scores.classes, found.scores.logits.tolist()) == (("fraud", "ok"), [[2, 1], [4, 3], [6, 5]])
    assert header.split(",")[-1] in " ".join(found.warnings)


def test_a_score_column_for_no_labelled_class_gets_a_warning(upload):
    assert '"spam" were read as classes' in upload("id,ok,fraud,spam\n007,1,2,0\n7,3,4,1\n=1+1,5,6,0\n").warnings[0]


def test_only_a_type_without_labels_may_lack_scores(tmp_path):
    file, labels = source(tmp_path, "s.csv", "id,a,b\n007,1,2\n7,3,4\n"), Labels(("a", "b"), np.array([0, 1, -1]))
    found = read_score_upload(file, IDS, "logits", Limits(), labels=labels, node_type=np.array([0, 0, 1]))
    assert found.scores.logits.tolist() == [[1, 2], [3, 4], [0, 0]]
    with pytest.raises(InputError, match="no row for node"):
        read_score_upload(file, IDS, "logits", Limits(), labels=labels, node_type=np.array([0, 1, 1]))
