"""Excel and OpenDocument workbooks."""

from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from vicinal.cli.console import listed
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.records import RecordSheet, filled
from vicinal.cli.reading.sheet import Sheet, as_text
from vicinal.values.errors import InvalidInput, quoted


def open_workbook(path: Path, name: str, layout: Layout) -> Sheet:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = book.get_sheet_by_name(_sheet_name(book, name, layout), load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InvalidInput(f"cannot read {name} as a workbook: {error}") from None
    lines = enumerate(
        ([cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row] for row in rows), 1
    )
    records = list(filled(islice(lines, layout.skip_lines, None)))
    margin = min((next(place for place, cell in enumerate(cells) if cell) for _, cells in records), default=0)
    for record in records:
        del record.cells[:margin]
    return RecordSheet(lambda: iter(records), path, name, layout, None)


def _sheet_name(book: CalamineWorkbook, name: str, layout: Layout) -> str:
    if layout.sheet is not None:
        if layout.sheet not in book.sheet_names:
            raise InvalidInput(
                f"{name} has no sheet {quoted(layout.sheet)}; it has {listed(book.sheet_names)}"
            )
        return layout.sheet
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    used = (
        [title for title in shown if book.get_sheet_by_name(title, load_merged_cells=False).height]
        if len(shown) > 1
        else shown
    )
    if not used:
        raise InvalidInput(f"{name} is empty")
    if len(used) > 1:
        raise InvalidInput(f"{name} has the sheets {listed(used)}: choose one with {layout.flag('sheet')}")
    return used[0]
