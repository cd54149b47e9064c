import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from gerdq_core.formats import Limits, Options, Source, read_graph
from tests.core.formats.uploads import CLEAN, EDGES, NODES, content, read, refusal, warned


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def below_header(line):
    return lambda text: text.replace("\n", f"\n{line}\n", 1)


FORMS = {
    "clean": str,
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "no last line end": str.rstrip,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "decimal commas between tabs": lambda text: text.replace(",", "\t").replace(".", ","),
    "title and empty rows": lambda text: "Export of node data, 3 March\n\n" + text + "\n,,\n",
    "title with a comma above tabs": lambda text: "Export, March\n" + text.replace(",", "\t"),
    "padded title": lambda text: "Report,,\n,,\n" + text,
    "group names": lambda text: "Details,,Values\n" + text,
    "comments": lambda text: "# Source: a, b\n# Exported: today\n" + text + "# end\n",
    "header in a comment": lambda text: "# " + text,
    "header behind a hash": lambda text: "#" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "line of spaces": below_header("   "),
    "upper-case header": lambda text: re.sub(".*", lambda header: header[0].upper(), text, count=1),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "space after separators": lambda text: text.replace(",", ", "),
    "space before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "quoted between spaces": each_line(lambda line: '"' + line.replace(",", '"  "') + '"'),
    "separator at each end": each_line(lambda line: line + ","),
    "columns reversed": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_way_of_saving_gives_the_clean_result(form):
    assert content(read(nodes=form(NODES), edges=form(EDGES))) == CLEAN


@pytest.mark.parametrize(
    "edges",
    [
        "1 2\n2 3\n",
        "  1    2\n\n 2 \t3  \n",
        "https://example.org/data.html\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "# A graph, undirected\n# 3 nodes\n1\t2\n# half\tway\n2\t3\n",
        "% sym unweighted\n% 2 3 3\n1 2\n2 3\n",
        "1 2 {}\n2 3 {}\n",
        "1,2\n2,3\n",
        "user,friend\n1,2\n2,3\n",
        ",src,dst\n0,1,2\n1,2,3\n",
    ],
)
def test_edge_lists(edges):
    assert content(read(edges=edges))["edges"] == [("1", "2", 1), ("2", "3", 1)]


@pytest.mark.parametrize("edges", ["a b 0.5\nb c 1\n", "a;b;0,5\nb;c;1\n"])
def test_a_third_column_without_a_name_is_the_weight_and_the_reply_says_so(edges):
    dataset = read(edges=edges)
    assert content(dataset)["edges"] == [("a", "b", 0.5), ("b", "c", 1)]
    assert warned(dataset, "column3", "weights")


def test_timestamps_are_not_weights():
    dataset = read(edges="1 2 1082040961\n2 3 1082155839\n")
    assert dataset.graph.weight.tolist() == [1, 1]
    assert warned(dataset, "column3", "Unix time")
    assert dataset.graph.edge_dates == ("column3",)


def test_ids_may_start_with_a_hash_or_hold_a_comma():
    assert content(read(edges="#ai #ml\n#ml #go\n"))["ids"] == ["#ai", "#ml", "#go"]
    assert content(read(edges="x,1 y\ny z\nz w\n"))["ids"] == ["x,1", "y", "z", "w"]


def test_a_node_table_may_be_a_single_column():
    assert content(read(nodes="id\na b\nc d\ne f\n", edges="source,target\na b,c d\n"))["ids"] == ["a b", "c d", "e f"]


def test_quotes_escaped_by_a_backslash():
    edges = 'source,target\n"say \\"a, b\\"",c\n'
    assert content(read(edges=edges))["ids"] == ['say "a, b"', "c"]


def test_a_first_row_that_could_be_either_asks_for_the_option():
    edges = "ann,bob\ncat,dan\n"
    assert "header to true or false" in refusal(edges=edges)
    assert len(read(edges=edges, header=False).graph.source) == 2
    assert len(read(edges=edges, header=True).graph.source) == 1


def test_the_node_table_settles_the_header_of_the_edges():
    nodes = "id\nann\nbob\ncat\ndan\n"
    assert len(read(nodes=nodes, edges="ann,bob\ncat,dan\n").graph.source) == 2
    assert len(read(nodes=nodes, edges="user,friend\ncat,dan\n").graph.source) == 1


def test_the_option_header_spares_a_named_table_unless_it_is_the_only_kind():
    assert content(read(nodes="id\na\nb\n", edges="a,b\n", header=False))["ids"] == ["a", "b"]
    assert content(read(edges="from,to\nto,be\n", header=False))["ids"] == ["from", "to", "be"]


def test_rows_that_could_be_data_are_not_dropped_in_silence():
    assert warned(read(edges="up,down\nfrom,to\nin,out\n"), "above line 2", "up,down")


def test_a_row_of_totals_is_left_out_but_a_node_named_total_stays():
    dataset = read(nodes=NODES + "Total,,1241.25\n", edges=EDGES + "Total,,7.75\n")
    assert content(dataset) == CLEAN
    assert warned(dataset, "line 8", "totals")
    assert content(read(nodes=NODES + "Total,,3\n", edges=EDGES))["ids"][-1] == "Total"


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        ("source,target\n1,2\n1,2,3\n4,5\n", ["line 3", '"1,2,3"', "3 cells"]),
        ("source,target\n1,2\n" + "3,4\n" * 30_000 + "5\n", ["line 30003", "1 cells"]),
        ("1 2\n\n2 3\n3 4 5\n", ["line 4", "3 cells"]),
        ('Title\n\nsource,target,weight\n"a\nb",c,1\n  \n\nc,d,x\n', ["line 8", '"weight"', '"x"']),
        ('source,target\n1,"2\n3,4\n', ["line 2", "never closed"]),
        ("source,target\n1,2\nZoë,2\n".encode("latin-1"), ["line 3", "UTF-8"]),
        (EDGES.encode("utf-16"), ["UTF-8"]),
        ("", ["empty"]),
        ("source,target\n", ["no edges"]),
        ("source,weight\n1,2\n", ["target_column"]),
        ("a,b,c\n1,2,3\n", ["source_column"]),
        ("source,target,Source\n1,2,3\n", ["rename"]),
    ],
    ids=range(12),
)
def test_a_refusal_names_the_place_and_the_cause(edges, words):
    message = refusal(edges=edges)
    assert [word for word in ["edges.csv", *words] if word not in message] == []


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "edges1.csv").write_text("source,target\nwrong,file\n")
    path = tmp_path / "edges[1]*'; --.csv.gz"
    path.write_text("source,target\nright,file\n")
    dataset = read_graph({"edges": [Source(path.name, path)]}, Options(), Limits())
    assert content(dataset)["ids"] == ["right", "file"]


def test_large_uploads_in_several_threads_keep_their_rows_in_order():
    def upload(step):
        nodes = "id\n" + "".join(f"n{k}\n" for k in range(1000))
        edges = "source;target\n" + "".join(f"n{k % 1000};n{k * step % 997}\n" for k in range(150_000))
        return read(nodes=nodes, edges=edges).graph.target.tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(upload, (2, 3, 5))) == [[k * step % 997 for k in range(150_000)] for step in (2, 3, 5)]


def test_networkx_attributes_become_columns():
    dataset = read(edges="a b {'kind': 'x, y', 'weight': np.float64(0.5)}\nb c {}\nc a {'kind': \"it's\"}\n")
    assert content(dataset)["edges"] == [("a", "b", 0.5), ("b", "c", 1), ("c", "a", 1)]
    assert dataset.graph.edge_feature_names == ("kind=it's", "kind=x, y")
