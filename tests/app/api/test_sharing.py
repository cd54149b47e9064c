"""What many callers at once share: turns, drawings and the watcher. The counts are of real work, not of time."""

import asyncio
import base64

import sqlalchemy as sa

from app.api.drawing import Drawings
from app.api.turns import Turns
from app.api.watcher import Watcher
from app.store import jobs
from app.store.cache import Cache
from app.store.reports import StoredReport
from gerdq_core.reporting import page, plots
from tests.graphs import planted
from tests.stored import connect, plant_graph, queue_job


def test_calls_that_pile_up_on_one_job_leave_turns_for_another():
    async def crowd():
        turns, working, done = Turns(), [], asyncio.Event()

        async def call(job):
            async with turns.on(job):
                working.append(job)
                await done.wait()

        calls = asyncio.gather(*map(call, ["large"] * 100 + ["small"]))
        await asyncio.sleep(0)
        at_once = list(working)
        done.set()
        await calls
        return at_once, working

    at_once, in_the_end = asyncio.run(crowd())

    assert at_once == ["large"] * 4 + ["small"]
    assert len(in_the_end) == 101


def test_pages_and_plots_that_are_asked_for_at_once_draw_each_plot_once(server, finished_job, monkeypatch):
    stored = StoredReport(server.call("GET", finished_job["artifacts"]["report"]).content)
    drawn, render = [], plots.render
    monkeypatch.setattr(plots, "render", lambda *what: drawn.append(what[1]) or render(*what))

    async def crowd():
        drawings = Drawings(Cache(2**28))
        pages = [drawings.page(stored, "about") for _ in range(20)]
        return await asyncio.gather(drawings.plot(stored, "reliability", "png", False), *pages)

    png, *pages = asyncio.run(crowd())

    assert sorted(drawn) == sorted([*plots.available(stored.report), *page.class_plots(stored.report)])
    assert png.startswith(b"\x89PNG")
    assert len(set(pages)) == 1
    assert base64.b64encode(png) in pages[0]


def test_one_query_tells_every_stream_of_a_change_or_a_deletion(tmp_path):
    db, (graph, _), queries = connect(f"sqlite:///{tmp_path}/gerdq.db"), planted(12, 2), []
    graph_id = plant_graph(db, graph)
    with db.read() as tx:
        cancelled, deleted = (jobs.get(tx, queue_job(db, graph_id)) for _ in range(2))
    with db.write() as tx:
        jobs.cancel(tx, cancelled.id)
        jobs.cancel(tx, deleted.id)
        jobs.delete(tx, deleted.id)
    sa.event.listen(db.engine, "before_cursor_execute", lambda *event: queries.append(event[2]))

    async def crowd():
        watcher = Watcher(db)

        async def states(job):
            return [seen.state async for seen in watcher.follow(job)]

        return await asyncio.gather(*map(states, [cancelled, deleted] * 100))

    assert asyncio.run(crowd()) == [["queued", "cancelled"], ["queued"]] * 100
    assert len(queries) == 1
