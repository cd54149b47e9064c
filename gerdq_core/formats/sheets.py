"""Sheets for people to fill in: writing them, and finding their rows' nodes again after a spreadsheet has had them."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names

Columns = Mapping[str, Sequence[str | None]]
_ROUNDED = re.compile(r"\d(\.\d+)?E\+\d+", re.IGNORECASE)
_NARROWEST, _WIDEST = 14, 60


def sheet_columns(ids: Sequence[str], answers: Mapping[str, str], own: Columns) -> Columns:
    """`id`, `label`, and the nodes' own columns under names that cannot be taken for those two."""
    columns: dict[str, Sequence[str | None]] = {"id": ids, "label": [answers.get(node, "") for node in ids]}
    for name, cells in own.items():
        while name in columns or names.convention(name) in names.NODE_HEADER:
            name += " as uploaded"
        columns[name] = cells
    return columns


def as_workbook(columns: Columns, choices: Sequence[str]) -> bytes:
    """An xlsx file in which every cell is text, and each label can be picked from `choices`."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    if odd := next(filter(ILLEGAL_CHARACTERS_RE.search, map(str, columns["id"])), None):
        raise InputError(f"The id {quoted(odd)} holds a character that a workbook cannot; take the sheet as CSV.")

    def cell(sheet: Any, text: str | None) -> Any:
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text) if text else None)
        # Text that starts with = would be stored as a formula, and a typed 01 would become a number.
        made.data_type, made.number_format = "s", "@"
        return made

    book = Workbook(write_only=True)
    sheet, listed = book.create_sheet("labels"), book.create_sheet("classes")
    sheet.freeze_panes = "C2"
    for place, (name, cells) in enumerate(columns.items(), 1):
        longest = max(len(text or "") for text in (name, *(choices if name == "label" else cells)))
        sheet.column_dimensions[get_column_letter(place)].width = min(_WIDEST, max(_NARROWEST, longest + 2))
    picker = DataValidation(type="list", formula1=f"classes!$A$1:$A${len(choices)}", allow_blank=True)
    picker.add(f"B2:B{len(columns['id']) + 2}")
    sheet.data_validations.append(picker)
    for row in (columns, *zip(*columns.values(), strict=True)):
        sheet.append([cell(sheet, text) for text in row])
    for name in choices:
        listed.append([cell(listed, name)])
    book.save(file := io.BytesIO())
    return file.getvalue()


def restore_ids(answers: Mapping[str, str], expected: Collection[str], graph: Collection[str]) -> dict[str, str]:
    """Give back the leading zeros that a spreadsheet dropped, where only one node of the graph can be meant."""
    if not (strangers := [node for node in answers if node not in expected]):
        return dict(answers)
    alike = defaultdict(list)
    for node in graph:
        if node.isdecimal():
            alike[node.lstrip("0")].append(node)
    restored = dict(answers)
    for node in strangers:
        meant = alike[node.lstrip("0")] if node.isdecimal() else []
        if len(meant) == 1 and meant[0] in expected and meant[0] not in answers:
            restored[meant[0]] = restored.pop(node)
        elif node not in graph and _ROUNDED.fullmatch(node):
            raise InputError(f"A spreadsheet has rounded a long id to {quoted(node)}; fill in the xlsx sheet instead.")
        elif len(meant) > 1 and (lost := [each for each in meant if each in expected and each not in answers]):
            raise InputError(
                f"The id {quoted(node)} may be {quoted(lost[0])} without its leading zeros, which a spreadsheet drops, "
                "but another node is numbered alike. Fill in the xlsx sheet, which keeps ids as text."
            )
    return restored
