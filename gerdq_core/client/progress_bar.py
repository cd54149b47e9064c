"""A job's progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from gerdq_core.base.progress import Progress, silent


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield silent
        return
    layout = "{desc:<22.22}{percentage:3.0f}% |{bar:30}| {elapsed}"
    with tqdm(total=1, desc="starting", bar_format=layout, miniters=0) as bar:

        def show(stage: str, fraction: float) -> None:
            bar.update(min(fraction, 1) - bar.n)
            if stage != bar.desc:
                bar.set_description_str(stage)

        yield show
