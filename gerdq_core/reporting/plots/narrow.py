"""A slide-shaped figure rearranged for a phone: its columns of panels one under the other."""

import textwrap

from matplotlib.figure import Figure

_WIDTH = 5.4
_LEFT, _RIGHT = 0.95, 0.25
_ABOVE_PANEL, _BELOW_PANEL = 0.65, 0.75
"""In inches, as are the two above."""
_LINE = 0.24
_CHARACTERS = {"title": 36, "subtitle": 58}


def stack(figure: Figure) -> None:
    old_height = figure.get_figheight()
    lines = []
    for text, width in zip(figure.texts, _CHARACTERS.values(), strict=True):
        lines.append(textwrap.wrap(text.get_text(), width))
        text.set(text="\n".join(lines[-1]), verticalalignment="top")
    panels = sorted(figure.axes, key=lambda panel: (panel.get_position().x0, -panel.get_position().y0))
    tops, used = [], 0.3 + _LINE * (1.2 * len(lines[0]) + len(lines[1]))
    for panel in panels:
        used += _ABOVE_PANEL if panel.get_title("left") else 0.1
        height = min(3.2, panel.get_position().height * old_height)
        tops.append((used + height, height))
        used += height + (_BELOW_PANEL if panel.xaxis.get_tick_params().get("labelbottom", True) else 0)
    figure.set_size_inches(_WIDTH, used)
    figure.texts[0].set_y(1 - 0.15 / used)
    figure.texts[1].set_y(1 - (0.2 + 1.2 * _LINE * len(lines[0])) / used)
    for panel, (bottom, height) in zip(panels, tops, strict=True):
        panel.set_position((_LEFT / _WIDTH, 1 - bottom / used, 1 - (_LEFT + _RIGHT) / _WIDTH, height / used))
