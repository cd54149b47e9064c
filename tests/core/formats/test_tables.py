"""Tables with foreign keys."""

import numpy as np
import pandas as pd
import pytest

from gerdq_core import InputError
from gerdq_core.pipeline.frames import read_frames

USERS = pd.DataFrame({"id": range(1, 31), "country": ["de", "se", "fr"] * 10})
FILMS = pd.DataFrame({"filmId": range(1, 21), "minutes": range(80, 100)})
RATINGS = pd.DataFrame(
    {"user_id": np.arange(90) % 30 + 1, "filmId": np.arange(90) * 7 % 20 + 1, "stars": np.arange(90) % 5 + 0.5}
).assign(rated_at=pd.date_range("2024-01-01", periods=90, freq="61min"))
TABLES = {"users": USERS, "films": FILMS, "ratings": RATINGS}


def pairs(graph):
    return list(zip(graph.node_ids[graph.source], graph.node_ids[graph.target], strict=True))


def test_links_are_found_and_each_table_has_ids_of_its_own():
    graph, _ = read_frames(TABLES, {})
    assert graph.schema.layout.links == {"ratings.user_id": "users", "ratings.filmId": "films"}
    assert len(graph.node_ids) == 50
    assert pairs(graph) == [(f"users:{row.user_id}", f"films:{row.filmId}") for row in RATINGS.itertuples()]
    assert graph.edge_time.tolist() == RATINGS["rated_at"].astype("datetime64[us]").astype(int).tolist()


def test_an_edge_list_between_two_kinds_of_thing_keeps_their_numbers_apart():
    graph, _ = read_frames({"edges": RATINGS[["user_id", "filmId"]]}, {})
    assert len(graph.node_ids) == 50


def test_a_column_that_is_constant_for_an_entity_is_its_own():
    events = RATINGS.merge(USERS.rename(columns={"id": "user_id"}))
    labels = pd.DataFrame({"user_id": [1, 2, 3], "label": ["a", "b", "a"]})
    graph, read = read_frames({"ratings": events, "labels": labels}, {"entity_columns": ["user_id", "filmId"]})
    swedes = graph.features[:, [graph.feature_names.index("ratings.country=se")]].toarray().ravel() == 1
    assert set(graph.node_ids[swedes]) == {f"user_id:{k}" for k in range(2, 31, 3)}
    assert graph.node_ids[read.y == read.classes.index("b")].tolist() == ["user_id:2"]


def test_a_row_without_a_time_takes_that_of_the_row_that_it_points_at():
    races = pd.DataFrame({"race_id": range(1, 11), "date": pd.date_range("2024-03-01", periods=10, freq="7D")})
    results = pd.DataFrame({"race_id": np.arange(60) % 10 + 1, "user_id": np.arange(60) // 2 + 1})
    graph, _ = read_frames({"users": USERS, "races": races, "results": results}, {})
    dates = races.set_index("race_id")["date"].astype("datetime64[us]").astype(int)
    assert graph.edge_time.tolist() == dates[results["race_id"]].tolist()


def test_a_key_that_points_at_nothing_drops_only_that_link():
    graph, _ = read_frames(TABLES | {"films": FILMS[:-1]}, {})
    assert len([pair for pair in pairs(graph) if pair[1].startswith("films:")]) == (RATINGS["filmId"] != 20).sum()


def cycle():
    ids = range(1, 21)
    return {
        "as": pd.DataFrame({"a_id": ids, "b_id": ids, "day_id": ids}),
        "bs": pd.DataFrame({"b_id": ids, "a_id": ids}),
        "days": pd.DataFrame({"day_id": ids, "date": pd.date_range("2024-01-01", periods=20)}),
    }


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (TABLES | {"users": pd.concat([USERS, USERS[:1].assign(country="no")])}, {}, r"users.*\bid\b"),
        (TABLES, {"links": {"ratings.user_id": "people"}}, r"ratings\.user_id.*people"),
        (TABLES | {"weather": pd.DataFrame({"city": ["a", "b"], "rain": [0.5, 1.5]})}, {}, "Nothing joins.*weather"),
        (cycle(), {"links": {"as.b_id": "bs", "bs.a_id": "as", "as.day_id": "days"}}, r"b_id.*cycle|cycle.*b_id"),
    ],
)
def test_tables_that_make_no_graph_are_refused_by_table_and_column(tables, options, message):
    with pytest.raises(InputError, match=message):
        read_frames(tables, options)
