"""A job's progress, on standard error: a bar in a terminal or a notebook, and a line for each stage in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from gerdq_core.base.progress import Progress, silent


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield silent
    elif sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"):
        layout = "{desc:<22.22}{percentage:3.0f}% |{bar:30}| {elapsed}"
        with tqdm(total=1, desc="starting", bar_format=layout, miniters=0) as bar:
            yield _redrawing(bar)
    else:
        yield _logging()


def _redrawing(bar: tqdm) -> Progress:
    def show(stage: str, fraction: float) -> None:
        bar.update(min(fraction, 1) - bar.n)
        if stage != bar.desc:
            bar.set_description_str(stage)

    return show


def _logging() -> Progress:
    begun: set[str] = set()

    def show(stage: str, fraction: float) -> None:
        if stage not in begun:
            begun.add(stage)
            print(f"{min(fraction, 1):4.0%} {stage}", file=sys.stderr, flush=True)

    return show
