"""The table of examples: an index array over the dataset's columns, sorted in the background."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QMenu, QTableView, QWidget

from widgets.jobs import Jobs
from widgets.theme import theme
from widgets.views.grid import Index, Role
from widgets.views.menus import MOST_ENTRIES, add_entry, add_submenu, pop_up
from widgets.views.parts import directed, tip
from workbench.core.arrays import Ints
from workbench.core.words import clipped
from workbench.data.rules import Column
from workbench.report.examples import ExampleColumn, Examples

Order = tuple[Column, bool]
"""The column to sort by, and whether its highest values come first."""
_MEASURED_ROWS = 12
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def _heading(column: ExampleColumn, arrow: str) -> str:
    """A system's name goes on a second line, so that its columns stay narrow."""
    name = column.column.name
    system = column.title.removeprefix(f"{name} · ") if column.column.system else ""
    top = column.heading or name
    return "\n".join(clipped(line, 30) for line in (top + arrow, system) if line)


class ExampleModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: tuple[ExampleColumn, ...] = ()
        self.rows: Ints = np.empty(0, np.int64)
        self._order: Order | None = None

    def show_rows(
        self, columns: tuple[ExampleColumn, ...], rows: Ints, order: Order | None
    ) -> None:
        self.beginResetModel()
        self.columns, self.rows, self._order = columns, rows, order
        self.endResetModel()

    def text(self, index: Index) -> str:
        return self.columns[index.column()].text(int(self.rows[index.row()]))

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return directed(clipped(self.text(index), 200))
        if role == Role.TextAlignmentRole:
            return _RIGHT if self.columns[index.column()].numeric else _LEFT
        if role == Role.ToolTipRole and len(text := self.text(index)) > 24:
            return tip(clipped(text, 600))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == Role.TextAlignmentRole:
            return _RIGHT if column.numeric else _LEFT
        if role == Role.ToolTipRole:
            return tip(column.title)
        # Qt's own arrow takes a square of the header's height, which would cover a narrow heading.
        arrows = {(column.column, False): " ↑", (column.column, True): " ↓"}
        arrow = arrows.get(self._order, "") if self._order else ""
        return _heading(column, arrow) if role == Role.DisplayRole else None


class ExampleTable(QTableView):
    current_changed = Signal()
    picked = Signal(object, bool)
    hide_wanted = Signal(str)
    key_typed = Signal(str)
    """A letter or digit, which tags and notes answer to."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.examples: Examples | None = None
        """Those whose rows are shown. Newer ones take their place once they are sorted."""
        self._newest: Examples | None = None
        self._order: Order | None = None
        self.cells = ExampleModel(self)
        self.setModel(self.cells)
        self.setAccessibleName("Examples")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        # With the view's selection, the header would walk every row to see if a column is whole.
        header.setSelectionModel(QItemSelectionModel(self.cells, header))
        header.setStretchLastSection(True)
        header.setTextElideMode(Qt.TextElideMode.ElideNone)
        header.sectionClicked.connect(lambda at: self._next_order(self.cells.columns[at].column))
        self.selectionModel().currentRowChanged.connect(self.current_changed)
        self.customContextMenuRequested.connect(self._show_menu)
        theme().changed.connect(self._fit)

    @property
    def current_row(self) -> int | None:
        """The current example's row in `examples`."""
        index = self.currentIndex()
        return int(self.cells.rows[index.row()]) if index.isValid() else None

    def show_examples(self, examples: Examples | None) -> None:
        """Keeps the order, and the current example if it is still there."""
        self._newest = examples
        self._jobs.cancel(self)
        columns = examples.columns if examples else ()
        by = next((one for one in columns if self._order and one.column == self._order[0]), None)
        if examples is None or by is None or self._order is None:
            self._show(examples, examples.rows if examples else np.empty(0, np.int64))
            return
        descending = self._order[1]
        self._jobs.start(
            "Sorting",
            lambda run: examples.ordered(by, descending=descending),
            partial(self._show, examples),
            owner=self,
            quiet=True,
        )

    def sort_by(self, column: Column | None, *, descending: bool = False) -> None:
        """None is the file's order. The first example becomes current."""
        self._order = None if column is None else (column, descending)
        self.setCurrentIndex(QModelIndex())
        self.show_examples(self._newest)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text().isalnum() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.key_typed.emit(event.text())
        else:
            super().keyPressEvent(event)

    def fill_menu(self, menu: QMenu) -> None:
        if not (index := self.currentIndex()).isValid():
            return
        column, text = self.cells.columns[index.column()], self.cells.text(index)
        rule, name = column.rule(int(self.cells.rows[index.row()])), column.column.name
        add_entry(menu, "Copy the Cell", partial(QApplication.clipboard().setText, text))
        add_entry(menu, "Select Examples with This Value", partial(self.picked.emit, rule, False))
        add_entry(menu, f"Hide Column “{name}”", partial(self.hide_wanted.emit, name))
        orders = add_submenu(menu, "Sort By")
        for one in self.cells.columns[:MOST_ENTRIES]:
            sorts = self._order is not None and self._order[0] == one.column
            add_entry(orders, one.title, partial(self._next_order, one.column), sorts)
        menu.addSeparator()
        add_entry(menu, "Tag…\tT", partial(self.key_typed.emit, "t"))
        add_entry(menu, "Add a Note…\tN", partial(self.key_typed.emit, "n"))

    def _next_order(self, column: Column) -> None:
        """Ascending, then descending, then the file's order again."""
        if self._order == (column, True):
            self.sort_by(None)
        else:
            self.sort_by(column, descending=self._order == (column, False))

    def _show(self, examples: Examples | None, rows: Ints) -> None:
        self.examples, columns = examples, examples.columns if examples else ()
        current, old = self.current_row, self.cells.columns
        widths = {column.column: self.columnWidth(at) for at, column in enumerate(old[:-1])}
        across, down = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
        same_columns = [one.column for one in old] == [one.column for one in columns]
        self.cells.show_rows(columns, rows, self._order)
        self._fit(widths if same_columns else {})
        found = np.flatnonzero(rows == current) if current is not None else rows[:0]
        if len(rows):
            self.setCurrentIndex(self.cells.index(int(found[0]) if len(found) else 0, 0))
            self.verticalScrollBar().setValue(down if len(found) else 0)
            self.scrollTo(self.currentIndex())
            self.horizontalScrollBar().setValue(across if same_columns else 0)
        else:
            self.current_changed.emit()

    def _fit(self, widths: dict[Column, int] | None = None) -> None:
        metrics = self.fontMetrics()
        self.verticalHeader().setDefaultSectionSize(round(metrics.height() * 1.35))
        rows = self.cells.rows[:: max(len(self.cells.rows) // _MEASURED_ROWS, 1)].tolist()
        widest = metrics.averageCharWidth() * 24
        for at, column in enumerate(self.cells.columns):
            width = (widths or {}).get(column.column)
            if width is None:
                texts = [clipped(column.text(row)) for row in (rows if at < 40 else rows[:3])]
                heading = max(map(metrics.horizontalAdvance, _heading(column, " ↑").split("\n")))
                text = min(max(map(metrics.horizontalAdvance, texts), default=0), widest)
                width = max(heading, text) + 18
            self.setColumnWidth(at, width)

    def _show_menu(self, place: QPoint) -> None:
        if (index := self.indexAt(place)).isValid():
            self.setCurrentIndex(index)
            pop_up(self, self.fill_menu, self.viewport().mapToGlobal(place))
