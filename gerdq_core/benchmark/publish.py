"""Writing the tables and figures to a folder, and into a page."""

import re
import shutil
from pathlib import Path

from gerdq_core.benchmark import results, tables
from gerdq_core.benchmark.figures import figures
from gerdq_core.errors import InputError

START, END = "<!-- benchmark -->", "<!-- /benchmark -->"


def publish(folder: Path, page: Path | None) -> str:
    """Write `tables.md` and the figures from the folder's saved results, and return the tables.

    In `page`, they replace the text between the two markers; the figures go into `images/` beside it.
    """
    saved = results.load(folder)
    if not saved:
        raise InputError(f"{folder} holds no saved result. Give --data, or a graph of your own, to measure some.")
    graphs = sorted({graph for graph, _ in saved})
    parts = [tables.ranking(saved, graph) for graph in graphs if tables.is_own(graph)]
    images = []
    if len(parts) < len(graphs):
        parts.insert(0, tables.paper_tables(saved))
        for name, figure in figures(saved).items():
            images.append(folder / f"{name}.png")
            figure.savefig(images[-1], dpi=110)
    text = "\n".join(parts)
    (folder / "tables.md").write_text(text, encoding="utf-8")
    if page:
        _rewrite(page, text, images)
    return text


def check_page(page: Path) -> None:
    if not page.is_file() or not re.search(f"{START}.*{END}", page.read_text(encoding="utf-8"), re.DOTALL):
        raise InputError(f"{page} must be a file with the lines {START} and {END}; the tables go between them.")


def _rewrite(page: Path, text: str, images: list[Path]) -> None:
    for image in images:
        (page.parent / "images").mkdir(exist_ok=True)
        shutil.copyfile(image, page.parent / "images" / image.name)
        text += f"\n![{image.stem.replace('-', ' ').capitalize()}](images/{image.name})\n"
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    page.write_text(f"{before}{START}\n\n{text}\n{END}{rest.partition(END)[2]}", encoding="utf-8")
