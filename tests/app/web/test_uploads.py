"""Uploading graphs and labels, and starting jobs, in a browser."""

from typing import get_args

from playwright.sync_api import expect

from gerdq_core import config
from tests.app.web.using import as_file, button, downloaded, rows_of, tile, visit
from tests.uploads import small_graph, table


def choose(page, **files):
    page.set_input_files("input[type=file]", [as_file(f"{name}.csv", content) for name, content in files.items()])


def stored(page, server):
    """Upload what is chosen, and give the graph."""
    button(page, "Upload graph").dblclick()
    page.wait_for_url("**/graphs/*")
    return server.get(f"/graphs/{page.url.rpartition('/')[2]}")


def roles(graph):
    return {(column["part"], column["name"]): column["role"] for column in graph["columns"]}


def test_drop_correct_train_and_read(page, server):
    files = dict(small_graph().values())
    files["nodes.csv"] = files["nodes.csv"].replace(b"label", b"genre", 1)
    visit(page, server.url)
    button(page, "Try an example").click()
    expect(tile(page, "Nodes")).to_have_text("2,000")
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [["export-1.csv", files["edges.csv"].decode()], ["ledger_labelled.csv", files["nodes.csv"].decode()]],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})

    expect(tile(page, "Nodes")).to_have_text("300")
    expect(tile(page, "Labelled")).to_have_text("0")
    page.get_by_label("Read genre of").select_option("Class")
    expect(tile(page, "Labelled")).to_have_text("120in 3 classes")
    # The arrow keys pass through "Class" on their way to "Left out".
    page.get_by_label("Read f0 of").focus()
    for key in ["ArrowUp"] * 3 + ["ArrowDown"] * 7:
        page.keyboard.press(key)
    expect(tile(page, "Features")).to_have_text("7")
    expect(tile(page, "Labelled")).to_have_text("120in 3 classes")
    page.get_by_label("Name", exact=True).fill("Dropped")
    graph = stored(page, server)
    assert [each["name"] for each in server.get("/graphs")["items"]].count("Dropped") == 1

    page.get_by_text("Settings", exact=True).click()
    for label, names in [("Backbone", config.BackboneName), ("Calibrator", config.CalibratorName)]:
        expect(page.get_by_label(label).locator("option")).to_have_text(["Default", *get_args(names)])
    page.get_by_label("Backbone").select_option("linear")
    page.get_by_label("Reweighter").select_option("none")
    page.get_by_label("Seed").fill("3")
    page.get_by_label("The labels were chosen").select_option("At random")
    page.get_by_label("A node's age is in").select_option("f1")
    page.get_by_text("I know how common each class is").click()
    for name, share in [("c0", "50"), ("c1", "25"), ("c2", "25")]:
        page.get_by_label(f"{name}, %").fill(share)
    button(page, "Start job").dblclick()

    expect(page.get_by_role("heading", name="In short")).to_be_visible()
    (job,) = server.get("/jobs", graph_id=graph["id"])["items"]
    chosen = {"seed": 3, "labelling": "random", "age_column": "f1", "class_prior": {"c0": 0.5, "c1": 0.25, "c2": 0.25}}
    assert {name: job["config"][name] for name in chosen} == chosen
    for verdict in server.get(f"/jobs/{job['id']}/report")["verdicts"]:
        expect(page.locator(f".notice.{verdict['tone']}", has_text=verdict["text"])).to_be_visible()
    page.get_by_label("Plots of the class").select_option("c2")
    assert page.get_by_role("img", name="reliability of c2").evaluate("image => image.decode().then(() => true)")

    button(page, "Delete job").click()
    button(page, "Delete graph").click()
    expect(button(page, "Choose files")).to_be_visible()
    server.call("GET", f"/graphs/{graph['id']}", 404)


def test_a_refused_file_can_be_put_right(page, server):
    visit(page, server.url)

    choose(page, nodes=table(["id"], ["a", "b"]), edges=table(["source", "target"], ["ab", "ba", "bz"]))

    expect(page.locator(".notice.bad")).to_contain_text("edges.csv, line 4")
    expect(button(page, "Upload graph")).to_be_disabled()
    page.get_by_label("A row that names a missing node").select_option("Add the node")
    expect(tile(page, "Nodes")).to_have_text("3")
    expect(button(page, "Upload graph")).to_be_enabled()


def test_a_doubt_is_asked_and_a_correction_holds_for_one_file(page, server):
    accounts = table(["id", "sort", "amount"], [(f"a{k}", "shop" if k % 2 else "person", k + 0.5) for k in range(8)])
    payments = table(["payer", "payee", "amount"], [(f"a{k}", f"a{(k + 3) % 8}", k - 2.5) for k in range(8)])
    visit(page, server.url)
    choose(page, accounts=accounts, payments=payments)

    question = page.get_by_role("group", name="A question on the files")
    question.get_by_role("button", name="(taken)").click()
    expect(question).to_have_count(0)
    expect(page.get_by_label("Read payee of").locator("option:checked")).to_have_text("Edge target")
    page.get_by_label("Read amount of accounts.csv").select_option("Left out")
    page.get_by_label("Read sort of").select_option("Node type")
    expect(page.get_by_text("person (4), shop (4)")).to_be_visible()
    page.get_by_text("Reading options").click()
    page.get_by_label("Edges have a direction").select_option("Yes")
    graph = stored(page, server)

    assert graph["directed"]
    assert (roles(graph)["nodes", "amount"], roles(graph)["edges", "amount"]) == ("ignored", "number")


def test_a_newer_export_is_read_as_an_earlier_graph_was(page, server):
    nodes, edges = table(["id", "zip"], [("a", 10115), ("b", 80331)]), table(["source", "target"], ["ab"])
    earlier = server.upload({"nodes": ("nodes.csv", nodes), "edges": ("edges.csv", edges)}, category_columns=["zip"])
    visit(page, server.url)
    choose(page, nodes=nodes, edges=edges)
    expect(tile(page, "Features")).to_have_text("1")

    page.get_by_label("A newer export of").select_option(index=1)

    expect(tile(page, "Features")).to_have_text("2")
    graph = stored(page, server)
    assert (graph["like_id"], roles(graph)["nodes", "zip"]) == (earlier["id"], "category")


def test_types_and_text_bring_their_own_settings(page, server):
    rows = [(f"a{k}", "shop" if k % 2 else "person", f"c{k % 3}", f"sells thing {k}") for k in range(30)]
    edges = table(["source", "target"], [(f"a{k}", f"a{k + 1}") for k in range(29)])
    files = {"nodes": ("nodes.csv", table(["id", "type", "label", "about"], rows)), "edges": ("edges.csv", edges)}
    visit(page, f"{server.url}/#/graphs/{server.upload(files, text_columns=['about'])['id']}")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_role("checkbox", name="shop").check()
    page.get_by_label("Text encoder").fill("not-listed")

    with page.expect_request("**/jobs/gerdq") as sent:
        button(page, "Start job").click()

    assert sent.value.post_data_json["target_types"] == ["shop"]
    expect(page.get_by_role("alert")).to_contain_text('does not allow the text encoder "not-listed"')


def test_labels_are_added_to_a_set_which_is_downloaded_and_deleted(page, server):
    graph = server.upload(small_graph(nodes=30, labelled=9))
    visit(page, f"{server.url}/#/graphs/{graph['id']}")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_role("checkbox", name="c2").check()

    page.get_by_text("Upload labels").click()
    added = table(["account", "segment"], [("n20", "toys"), ("n21", "c0"), ("stray", "c0")])
    page.get_by_label("Label table").set_input_files(as_file("more.csv", added))
    page.get_by_label("The first row is a header").select_option("Yes")
    page.get_by_label("Read account of").select_option("Node id")
    page.get_by_label("Read segment of").select_option("Class")
    page.get_by_label("A row that names a missing node").select_option("Drop the row")
    expect(tile(page, "New classes")).to_have_text("1toys")
    button(page, "Store the labels").click()

    expect(tile(page, "Labelled")).to_have_text("11in 4 classes")
    expect(page.get_by_role("checkbox", name="c2")).to_be_checked()
    newest = server.get(f"/graphs/{graph['id']}")["labels_id"][:6]
    labels = {row["id"]: row["label"] for row in rows_of(downloaded(page, f"Download label set {newest}"))}
    assert labels == {f"n{k}": f"c{k % 3}" for k in range(9)} | {"n20": "toys", "n21": "c0"}
    button(page, f"Delete label set {newest}").click()
    expect(tile(page, "Labelled")).to_have_text("9in 3 classes")
