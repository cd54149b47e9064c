"""Jobs with a sentence encoder, and on a graph whose only column is a date."""

import io
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gerdq_core.config import JobConfig, ScoreConfig
from gerdq_core.data.labels import Labels
from gerdq_core.errors import InputError, ResourceError
from gerdq_core.features import sentences
from gerdq_core.pipeline import run_gerdq, run_score
from gerdq_core.pipeline.model import Model
from tests.graphs import draw_labels, planted

JOB = {"device": "cpu", "reweighter": "none", "training": {"folds": 2, "epochs": 30}}
CPU = torch.device("cpu")


def letters(encoder, texts, device):
    """An encoder that counts letters, and so finds words alike that it has never seen."""
    return np.array([[text.count(letter) for letter in "abcdef"] for text in texts], np.float32)


def titled(seed):
    """Each title is a new word, in its class's half of the letters. Features and edges say nothing."""
    (graph, y), rng = (
        planted(300, 2, homophily=0, signal=0, features=2, degree=0.2, seed=seed),
        np.random.default_rng(seed),
    )
    titles = np.array(["".join(rng.choice(list(["abcd", "cdef"][k]), 12)) for k in y], object)
    titles[0] = " "
    return replace(graph, texts={"title": titles}), y


def reloaded(model):
    file = io.BytesIO()
    model.save(file)
    return Model.load(io.BytesIO(file.getvalue()))


def test_the_encoder_runs_once_and_the_saved_model_uses_it_on_new_texts():
    (graph, y), (newer, newer_y), calls = titled(0), titled(1), []

    def counted(*arguments):
        # A few fixed sentences are also encoded, to see that the encoder is still the same.
        calls.extend([arguments[0]] * (len(arguments[1]) > 10))
        return letters(*arguments)

    def score(graph, embed):
        return run_score(graph, Labels.empty(300), model, ScoreConfig(device="cpu"), embed=embed)

    result = run_gerdq(graph, draw_labels(y, 120), JobConfig.of(JOB | {"text_encoder": "letters"}), embed=counted)
    model = reloaded(result.model)
    later = score(newer, counted)

    assert calls == ["letters", "letters"]
    assert later.report.methods["text_encoder"] == "letters"
    assert (result.predictions.predicted == y).mean() > 0.95
    assert (later.predictions.predicted == newer_y).mean() > 0.95
    with pytest.raises(InputError, match=r'lacks text.*"title"'):
        score(replace(newer, texts={}), letters)
    with pytest.raises(InputError, match="no longer the one"):
        score(newer, lambda *arguments: letters(*arguments)[:, :3])


def test_texts_become_unit_vectors_about_their_mean_and_blanks_become_zeros():
    graph = replace(planted(4, 2)[0], texts={"title": np.array(["aa", "", "bb", "aa "], object)})

    vectors = sentences.Sentences.fit(graph, "letters", letters, CPU).transform(graph)

    half = np.sqrt(0.5)
    np.testing.assert_allclose(vectors[:, :2], [[half, -half], [0, 0], [-half, half], [half, -half]], rtol=1e-6)


def test_a_graph_without_text_or_an_install_without_the_extra_gets_a_message(monkeypatch):
    (graph, y), config = titled(0), JobConfig.of(JOB | {"text_encoder": "any"})
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)

    with pytest.raises(InputError, match="text_columns"):
        run_gerdq(replace(graph, texts={}), draw_labels(y, 60), config)
    with pytest.raises(ResourceError, match=r"\.\[text\]"):
        run_gerdq(graph, draw_labels(y, 60), config)


def test_a_pretrained_encoder_finds_paraphrases_and_a_folder_without_one_is_refused(tmp_path):
    pytest.importorskip("sentence_transformers", reason="needs the extra `text`")
    texts = np.array(["My card was stolen", "Someone took my credit card", "A recipe for soup"], object)

    vectors = sentences.embed("sentence-transformers/all-MiniLM-L6-v2", texts, CPU)

    assert vectors[0] @ vectors[1] > 0.6 > 0.2 > vectors[0] @ vectors[2]
    with pytest.raises(InputError, match="cannot be loaded"):
        sentences.embed(str(tmp_path), texts, CPU)


def test_a_date_alone_does_not_take_the_place_of_the_graphs_structure():
    graph, y = planted(300, 3)
    days = sp.csr_array(np.random.default_rng(0).uniform(19_000, 20_000, (300, 1)).astype(np.float32))
    graph = replace(graph, features=days, feature_names=("opened",), dates=("opened",))

    result = run_gerdq(graph, draw_labels(y, 60), JobConfig.of(JOB))
    again = reloaded(result.model).predict(graph, device="cpu")

    assert (result.predictions.predicted == y).mean() > 0.9
    assert (again.predictions.predicted == y).mean() > 0.9
