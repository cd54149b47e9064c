"""A job's progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from gerdq_core.progress import Progress


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    layout = "{desc:<22.22}{percentage:3.0f}% |{bar:30}| {elapsed}"
    with tqdm(total=1, desc="starting", bar_format=layout, disable=not shown, miniters=0) as bar:

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=stage != bar.desc)
            bar.update(min(fraction, 1) - bar.n)

        yield show
