import csv
import io

import pytest

from tests.core.formats.uploads import content, parquet, read, refusal, warned

EDGES = "source,target\nn0,n1\n"


def table(separator=",", **columns):
    text = io.StringIO()
    rows = ([f"n{k}", *row] for k, row in enumerate(zip(*columns.values(), strict=True)))
    csv.writer(text, delimiter=separator).writerows([["id", *columns], *rows])
    return text.getvalue()


def features(nodes, **options):
    return content(read(nodes=nodes, edges=EDGES, **options))["features"]


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", ["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (";", ["1.234,5", "12.000", "0,25"], [1234.5, 12000, 0.25]),
        (";", ["1\u00a0234,5", "1,125"], [1234.5, 1.125]),
        (";", ["1,125", "2,250"], [1.125, 2.25]),
        (";", ["1.125", "2.250"], [1.125, 2.25]),
        (",", ["0,5", "1,25"], [0.5, 1.25]),
        (",", ["−2.5", "(3)", "4-", "１２", "+1E2"], [-2.5, -3, -4, 12, 100]),
        (",", ["$1,200.50", "-€3", "50%"], [1200.5, -3, 0.5]),
        (",", ["TRUE", "false", "True"], [1, 0, 1]),
        (",", ["1", "", "NA", "n/a", "NaN", "null"], [1, None, None, None, None, None]),
    ],
)
def test_numbers_as_people_write_them(separator, cells, values):
    assert features(table(separator, x=cells)) == {"x": values}


def test_a_comma_that_could_mean_either_gets_a_warning_and_an_option():
    nodes = table(x=["1,125", "7"])
    dataset = read(nodes=nodes, edges=EDGES)
    assert content(dataset)["features"] == {"x": [1125, 7]}
    assert warned(dataset, "line 2", '"1,125"', "decimal_comma")
    assert features(nodes, decimal_comma=True) == {"x": [1.125, 7]}


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 3", "inf", "1e300"])
def test_a_stray_among_numbers_counts_as_missing_with_a_warning(cell):
    dataset = read(nodes=table(x=["1", cell, "2"]), edges=EDGES)
    assert content(dataset)["features"] == {"x": [1, None, 2]}
    assert warned(dataset, "line 3", cell)
    assert warned(dataset, '"x"', "imputed")


@pytest.mark.parametrize("form", ["{}, {}", "{},{}", "[{}, {}]", "{};{}", "[{} {}]", "{{{},{}}}"])
def test_lists_of_numbers(form):
    nodes = table(feat=[form.format(1, 5), "", form.format(2, 0)])
    assert features(nodes) == {"feat[0]": [1, None, 2], "feat[1]": [5, None, 0]}


def test_a_list_of_another_length_or_with_a_word_is_refused():
    assert 'line 4, column "v": "[1,2,3]" has 3 numbers' in refusal(
        nodes=table(v=["[1,2]", "[3,4]", "[1,2,3]"]), edges=EDGES
    )
    assert 'line 4, column "v": "x"' in refusal(nodes=table(v=["[1,2]", "[3,4]", "[1,x]"]), edges=EDGES)


def test_categories_and_tags_are_flags():
    nodes = table(country=["NO", "NA", "no", ""], tags=['["a", "b"]', "['b']", "", "[]"])
    expected = {"country=na": [0, 1, 0, 0], "country=no": [1, 0, 1, 0], "tags=a": [1, 0, 0, 0], "tags=b": [1, 1, 0, 0]}
    assert features(nodes) == expected


def test_text_columns_give_word_counts():
    nodes = table(title=["Graphs, graphs & nodes", "東京 nodes"])
    expected = {"title:graphs": [2, 0], "title:nodes": [1, 1], "title:京": [0, 1], "title:東": [0, 1]}
    assert features(nodes, text_columns=["Title"]) == expected


def test_the_reply_says_what_became_of_each_column():
    columns = {
        "age": range(100, 130),
        "name": [f"person {k}" for k in range(30)],
        "source_system": ["crm"] * 30,
        "team": ["red", "blue"] * 15,
        "joined": ["2024-01-31", "2023-05-06"] * 15,
        "notes": [""] * 30,
        "secret": range(30),
    }
    dataset = read(nodes=table(**columns), edges=EDGES, ignore_columns=["secret"])
    assert dataset.graph.feature_names == ("age", "joined", "team=blue", "team=red")
    roles = {use.name: use.role for use in dataset.columns}
    used = {"source": "source", "target": "target", "id": "id", "age": "number", "joined": "date", "team": "category"}
    assert roles == dict.fromkeys(columns, "ignored") | used


def test_feature_columns_keeps_those_alone_even_with_one_value():
    assert features(table(a=[1, 2], b=["x", "x"]), feature_columns=["b"]) == {"b=x": [1, 1]}


def test_names_survive_order_case_types_format_and_size():
    large = table(Age=range(60), Country=["NO", "SE", "DK"] * 20, feat=["[1,2]"] * 60)
    small = parquet(
        **{"FEAT": [[1, 2]] * 3, "country:string": ["SE", "DK", "NO"], "age": [1, 2, 3], "ID": ["n0", "n1", "n2"]}
    )
    expected = ["age", "country=dk", "country=no", "country=se", "feat[0]", "feat[1]"]
    assert list(features(large)) == list(features(small)) == expected


def test_a_graph_without_features_gets_a_warning():
    dataset = read(edges=EDGES)
    assert dataset.graph.features.shape == (2, 0)
    assert warned(dataset, "no features")


def test_a_feature_that_gives_the_label_away_gets_a_warning():
    label = ["a", "b", "c"] * 10
    nodes = table(
        label=label, code=[0, 7, 3] * 10, kind=[name * 2 for name in label], noise=[0, 1] * 15, size=range(30)
    )
    assert warned(read(nodes=nodes, edges=EDGES), 'The label can be read off "code", "kind".')


def test_names_and_node_types_are_classes_only_when_the_option_says_so():
    for name, cells in (("Label", [f"person {k}" for k in range(20)]), ("~label", ["city", "port"] * 10)):
        nodes = table(**{name: cells})
        dataset = read(nodes=nodes, edges=EDGES)
        assert dataset.labels is None
        assert warned(dataset, name, "label_column")
        assert content(read(nodes=nodes, edges=EDGES, label_column=name))["labels"] == cells
