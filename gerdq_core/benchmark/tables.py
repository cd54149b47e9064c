"""Saved results as Markdown tables."""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gerdq_core.benchmark import protocol, rows
from gerdq_core.benchmark.published import LATER_ECE, PAPER
from gerdq_core.benchmark.results import Results, Run

_MEASURED = ("Accuracy", "ECE", "Noise floor", "Log loss", "AUROC", "CPU s", "Runs")
_BESIDE_THE_PAPER = (
    "Accuracy", "Paper's accuracy", "ECE", "Paper's ECE", "Authors' later ECE", *_MEASURED[2:]
)  # fmt: skip


def paper_tables(results: Results) -> str:
    """Tables 2 to 4 and our rows. A cell that was not run is empty."""
    others = sorted({graph for graph, _ in results if graph not in protocol.GRAPHS and not is_own(graph)})
    sections = [
        ("Table 2: citation graphs", protocol.CITATION, rows.PAPER, _BESIDE_THE_PAPER),
        ("Table 3: Amazon and Coauthor graphs", protocol.LARGER, rows.PAPER, _BESIDE_THE_PAPER),
        ("Table 4: oracle weights on known–unknown edges", protocol.CITATION, rows.ORACLE, _BESIDE_THE_PAPER),
        ("Our rows", protocol.GRAPHS, rows.OURS, _MEASURED),
        ("Other graphs", others, rows.PAPER | rows.OURS, _MEASURED),
    ]
    return "\n".join(
        f"### {title}\n\n{_by_graph(results, graphs, methods, columns)}"
        for title, graphs, methods, columns in sections
        if graphs
    )


def is_own(graph: str) -> bool:
    return graph.startswith("own-")


def ranking(results: Results, graph: str) -> str:
    """The methods on a user's graph by mean log loss, best first, with the job fields that choose each."""
    found = {method: runs for (name, method), runs in results.items() if name == graph}
    best_first = sorted(found, key=lambda method: np.mean([run.nll for run in found[method]]))
    lines = (
        {"Rank": str(rank), "Job": f"`{json.dumps(rows.JOBS[method])}`"} | _measured(found[method])
        for rank, method in enumerate(best_first, start=1)
    )
    return f"### Ranking on {graph}\n\n{_table(('Rank', 'Job', *_MEASURED), lines)}"


def _by_graph(results: Results, graphs: Sequence[str], methods: Mapping[str, str], columns: Sequence[str]) -> str:
    lines = [
        {"Graph": "" if k else graph.replace("|", "\\|"), "Method": title}
        | _measured(results.get((graph, method), []))
        | _published(graph, method)
        for graph in graphs
        for k, (method, title) in enumerate(methods.items())
    ]
    return _table(("Graph", "Method", *columns), lines)


def _table(columns: Sequence[str], lines: Iterable[Mapping[str, str]]) -> str:
    cells = [columns, ["---"] * len(columns), *([line.get(column, "") for column in columns] for line in lines)]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _measured(runs: Sequence[Run]) -> dict[str, str]:
    if not runs:
        return {}
    aurocs = [run.auroc for run in runs if run.auroc is not None]
    return {
        "Accuracy": _spread([100 * run.accuracy for run in runs], 2),
        "ECE": _spread([100 * run.ece for run in runs], 2),
        "Noise floor": f"{100 * np.mean([run.ece_floor for run in runs]):.2f}",
        "Log loss": _spread([run.nll for run in runs], 3),
        "AUROC": f"{100 * np.mean(aurocs):.1f}" if aurocs else "",
        "CPU s": f"{np.mean([run.seconds for run in runs]):.1f}",
        "Runs": _extent(runs),
    }


def _spread(values: Sequence[float], digits: int) -> str:
    deviation = f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{deviation}"


def _extent(runs: Sequence[Run]) -> str:
    seeds = f"{len(runs)} seed{'s' * (len(runs) > 1)}"
    episodes = sorted({run.episodes for run in runs if run.episodes})
    if not episodes or episodes == [protocol.EPISODES]:
        return seeds
    return f"{seeds}, {' or '.join(map(str, episodes))} of {protocol.EPISODES} episodes"


def _published(graph: str, method: str) -> dict[str, str]:
    cells = {}
    if entry := PAPER.get((graph, method)):
        cells["Paper's accuracy"], cells["Paper's ECE"] = (f"{entry[k]:.2f} ± {entry[k + 1]:.2f}" for k in (0, 2))
    if later := LATER_ECE.get((graph, method)):
        cells["Authors' later ECE"] = f"{later:.2f}"
    return cells
