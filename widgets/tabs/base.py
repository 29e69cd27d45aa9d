"""The tab that shows an analysis. Most tabs only say which one, and which controls they want."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from widgets.desk import Desk
from widgets.seen_reports import Look
from widgets.tabs import TabEntry
from widgets.tabs.runner import Runner, Work
from widgets.tabs.tab import Tab
from widgets.views.banner import Answers
from widgets.views.controls import Choices, OptionControls
from widgets.views.empty_state import EmptyState
from widgets.views.flags import without_flags
from widgets.views.parts import ElidedLabel, PopupButton, column, holding, literal, row
from widgets.views.paths import shortened
from widgets.views.report_view import ReportView
from widgets.views.wrapping import Wrapping
from workbench.analyses.analysis import Analysis, analysis_named
from workbench.core.errors import NeedsConsent, Refusal
from workbench.core.options import Options, options_of
from workbench.data.rules import Rule, Search
from workbench.data.selection import Selection
from workbench.report.report import Report
from workbench.workspace import Entry
from workbench.workspace.commands import command_for

__all__ = ["AnalysisTab", "Tab"]


class AnalysisTab(Tab):
    """A row of pages and controls above a `ReportView`.

    A subclass sets the class attributes, or overrides them as properties where they depend on
    `self.entry` or `self.page`. It may put widgets of its own into `self.tools`, or into a card
    with ``self.view.chart_card.add_tool``.
    """

    reports: ClassVar[Mapping[str, str]] = {"results": "Results"}
    """The pages that show a report, each with its title. `add_page` adds others."""

    def __init__(self, desk: Desk, about: TabEntry) -> None:
        super().__init__(desk, about)
        # From the outside in: Qt styles a widget's whole tree anew whenever it gets a parent.
        self._body = QStackedWidget(self)
        self.view = ReportView(desk, self.command, self._body)
        self.empty = EmptyState()
        self.pages = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.pages.setProperty("role", "pages")
        self.pages.setAccessibleName(f"{about.title}: pages")
        self.tools = row()
        self.bar, self.more = OptionControls(), OptionControls(stacked=True)
        self.chart_bar, self.detail_bar = OptionControls(), OptionControls()
        self.view.chart_card.add_tool(self.chart_bar)
        self.view.detail_card.add_tool(self.detail_bar)
        self.more_button = PopupButton("Options", self.more)
        self._credit = ElidedLabel(role="small")
        self._controls = holding(row(self.bar, self.tools, None, self.more_button, gap=14))
        self._body.addWidget(self.empty)
        self._body.addWidget(self.view)
        self._makers: dict[str, Callable[[], QWidget]] = {}
        self._made: dict[str, QWidget] = {}
        self._asked: object = None
        self._subject: tuple[str, str, str] | None = None
        self._look: Look | None = None
        self._titles: dict[str, str] = {}
        self._runner = Runner(desk.jobs, self)

        layout = column(Wrapping(self.pages, self._controls), gap=6)
        layout.addWidget(self._body, 1)
        layout.addWidget(self._credit)
        self.setLayout(layout)
        for name, title in self.reports.items():
            self._add_page_title(name, title)
        self._connect()

    # What a subclass says

    def analysis(self) -> Analysis[Any]:
        """By default, the command that the tab is named after."""
        return analysis_named(self.about.name)

    def controls(self) -> Sequence[str]:
        """The fields of the options that get a control above the cards."""
        return ()

    def more_controls(self) -> Sequence[str]:
        """Those behind the Options button."""
        return ("by", "resamples", "seed")

    def chart_controls(self) -> Sequence[str]:
        """Those on the chart's card; they may depend on ``self.view.chart_card.choice``."""
        return ()

    def detail_controls(self) -> Sequence[str]:
        """Those on the example's card."""
        return ()

    def choices(self) -> dict[str, Choices]:
        """The values of options that depend on the data, beside `Report.choices`."""
        entry, examples = self.entry, self.examples
        systems = {one.id: one.name for one in entry.content.systems} if entry else {}
        columns = examples.dataset.grouping_columns if examples else ()
        found: dict[str, Choices] = {
            "system": systems,
            "baseline": systems,
            "by": {None: "Nothing", **{name: name for name in columns}},
        }
        return found | dict(self.view.report.choices if self.view.report else {})

    def entries(self, entry: Entry) -> Sequence[Entry]:
        """The sources whose datasets the analysis gets."""
        return (entry,)

    def options(self, entry: Entry) -> Any:
        return entry.options(self.analysis().options)

    def work(self, entries: Sequence[Entry]) -> Work:
        """What runs in the background. It must hold only values, and touch no widget."""
        analysis = self.analysis()
        return lambda options, run: analysis.report([e.dataset for e in entries], options, run)

    def stages(self, options: Any) -> Sequence[Options]:
        """The options to run in turn, so that what is quick to work out is shown first."""
        return replace(options, resamples=0), options

    def ways_out(self, refusal: Refusal) -> Answers:
        """The buttons under a refusal."""
        entry = self.entry
        answers: dict[str, Callable[[], object]] = {}
        if entry and entry.selection:
            answers["Clear the Selection"] = partial(
                self.desk.workspace.select, entry.id, Selection()
            )
        if entry and (changed := set(self.options(entry).changed()) - {"where"}):
            known = options_of(self.analysis().options)
            defaults = {name: known[name].default for name in changed}
            answers["Reset the Options"] = partial(self.set_options, "Reset options", **defaults)
        return {**answers, "Check the Data": partial(self.desk.tab_wanted.emit, "data")}

    # What a subclass uses

    @property
    def page(self) -> str:
        return str(self.pages.tabData(self.pages.currentIndex()))

    def open_page(self, name: str) -> None:
        names = [self.pages.tabData(at) for at in range(self.pages.count())]
        self.pages.setCurrentIndex(names.index(name))

    def add_page(self, name: str, title: str, make: Callable[[], QWidget]) -> None:
        """A page of its own, made when first opened: a scratch pad, or another analysis's tab."""
        self._makers[name] = make
        self._add_page_title(name, title)

    def page_widget(self, name: str) -> QWidget:
        if name not in self._made:
            made = self._made[name] = self._makers[name]()
            self._body.addWidget(made)
            if isinstance(made, Tab):
                made.page_title = self._titles[name]
                made.shown_changed.connect(self.shown_changed)
        return self._made[name]

    def set_options(self, label: str = "", /, **values: Any) -> None:
        if entry := self.entry:
            kind = self.analysis().options
            self.desk.attempt(
                lambda: self.desk.workspace.set_options(entry.id, kind, label, **values)
            )

    def pick(self, rule: Rule, owns: Sequence[str] = (), add: bool = False) -> None:
        if entry := self.entry:
            self.desk.workspace.select(entry.id, entry.selection.refined(rule, owns, add=add))

    def rerun(self) -> None:
        """Run again though the workspace is the same, as after a new row in the journal."""
        self._asked = None
        self._refresh_if_shown()

    def show_message(self, title: str, text: str = "", answers: Answers | None = None) -> None:
        """Show this in place of the cards."""
        self.empty.tell(title, text, answers)
        self._show(self.empty)

    def show_report(self, report: Report) -> None:
        self.view.show_report(report)
        self._note(report)
        # A chart carries the credit itself.
        self._credit.setText("" if report.charts else report.credit)
        self._show(self.view)
        # New choices can mean new controls, which may follow once the figures are painted.
        QTimer.singleShot(0, self, self._show_controls_soon)

    def command(self) -> str | None:
        """The command line that makes this report again."""
        entry = self.entry
        if entry is None:
            return None
        workspace = self.desk.workspace
        return command_for(self.analysis(), self.entries(entry), self.options(entry), workspace)

    # What the window uses

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(self._plain, super().warnings))

    @property
    def front(self) -> Tab:
        shown = self._body.currentWidget()
        return shown.front if isinstance(shown, Tab) else self

    @property
    def shown_view(self) -> ReportView | None:
        return self.view if self._body.currentWidget() is self.view else None

    @property
    def selects(self) -> bool:
        return self.entry is not None and self.page not in self._makers

    def refresh(self) -> None:
        entry = self.entry
        if entry is None or self.page in self._makers:
            self._runner.cancel()
            self._asked = self._subject = self._look = None
            if self.page in self._makers:
                self._show(self.page_widget(self.page))
            else:
                self.view.show_report(Report(()))
                self.show_message(self.about.question, self.about.takes, self.first_steps())
            return
        entries, options = self.entries(entry), self.options(entry)
        asked = (self.page, [one.content for one in entries], options)
        subject = (entry.id, entry.kind, self.analysis().name)
        if asked != self._asked:
            page = self._titles[self.page] if self.pages.currentIndex() else self.page_title
            self._look = Look(self.about.title, page, entries)
            new = subject != self._subject
            self._asked, self._subject = asked, subject
            if new:
                self.view.show_report(Report(()))
                self.show_message("", f"Working on {entry.name}…")
            self._runner.request(
                f"Analysing {entry.name}", self.work(entries), self.stages(options), at_once=new
            )
        self._show_controls()

    def _connect(self) -> None:
        self.pages.currentChanged.connect(self._refresh_if_shown)
        self._runner.reported.connect(self.show_report)
        self._runner.refused.connect(self.show_refusal)
        self._runner.stopped.connect(self._show_stopped)
        self.view.picked.connect(self.pick)
        self.view.searched.connect(self._search)
        self.view.system_opened.connect(self._focus_on)
        self.view.chart_card.chosen.connect(self._show_controls)
        self.view.table.hide_wanted.connect(self._hide_column)
        for controls in (self.bar, self.more, self.chart_bar, self.detail_bar):
            controls.edited.connect(lambda name, value: self.set_options(**{name: value}))

    def _note(self, report: Report | None) -> None:
        if self._look and self._look.holds_in(self.desk.workspace.state):
            self.desk.seen.note(self._look, report)

    def _add_page_title(self, name: str, title: str) -> None:
        self._titles[name] = title
        self.pages.setTabData(self.pages.addTab(literal(title)), name)
        self.pages.setVisible(self.pages.count() > 1)

    def _show(self, widget: QWidget) -> None:
        self._body.setCurrentWidget(widget)
        self._credit.setVisible(widget is self.view and bool(self._credit.text()))
        if widget is not self.view:
            self._show_controls()
        self.shown_changed.emit()

    def _show_controls_soon(self) -> None:
        QTimer.singleShot(1, self, partial(self._show_controls, gradually=True))

    def _show_controls(self, *, gradually: bool = False) -> None:
        """If `gradually`, the window gets a turn after each set of controls that is built."""
        entry = self.entry
        self._controls.setVisible(entry is not None and self.page not in self._makers)
        if entry is None or self.page in self._makers:
            return
        options, choices = self._as_shown(self.options(entry)), self.choices()
        for controls, names in (
            (self.bar, self.controls()),
            (self.more, self.more_controls()),
            (self.chart_bar, self.chart_controls()),
            (self.detail_bar, self.detail_controls()),
        ):
            useful = [name for name in names if name not in choices or len(choices[name]) > 1]
            built = controls.show_options(
                options, [n for n in useful if n != "metrics" or n in choices], choices
            )
            controls.setVisible(bool(controls.controls))
            if built and gradually:
                self._show_controls_soon()
                break
        self.more_button.setVisible(bool(self.more.controls))
        if not self.view.search.hasFocus():
            searches = [rule.text for rule in entry.selection.rules if isinstance(rule, Search)]
            self.view.search.setText(searches[-1] if searches else "")

    def _as_shown(self, options: Options) -> Options:
        """With the defaults that stand for a choice spelled out, so that controls show them."""
        report, entry = self.view.report, self.entry
        shown: dict[str, Any] = {}
        if report and not options.metrics:
            shown["metrics"] = report.metrics or tuple(
                dict.fromkeys(r.metric for r in report.results)
            )
        for name in {"system", "baseline"} & set(options_of(type(options))):
            if entry and entry.content.systems and getattr(options, name) is None:
                shown[name] = entry.content.systems[0].id
        return replace(options, **shown)

    def show_refusal(self, refusal: Refusal) -> None:
        self._note(None)
        if isinstance(refusal, NeedsConsent):
            agree = partial(self._agree, refusal.keys)
            self.show_message(refusal.title, str(refusal), {refusal.action: agree})
        else:
            text = shortened(str(refusal), self.entry.content.source.files if self.entry else ())
            self.show_message("This cannot be shown yet", self._plain(text), self.ways_out(refusal))

    def _plain(self, text: str) -> str:
        return without_flags(text, self.analysis().options)

    def _agree(self, keys: frozenset[str]) -> None:
        self.desk.jobs.approved.update(keys)
        self.show_message("", "Working…")
        self.rerun()

    def _show_stopped(self) -> None:
        self._note(None)
        self.show_message("Stopped", "The work did not finish.", {"Run Again": self.rerun})

    def _search(self, text: str) -> None:
        if entry := self.entry:
            others = [rule for rule in entry.selection.rules if not isinstance(rule, Search)]
            self.desk.workspace.select(entry.id, Selection((*others, *[Search(text)] * bool(text))))

    def _focus_on(self, system: str) -> None:
        if "system" in options_of(self.analysis().options):
            self.set_options(system=system)

    def _hide_column(self, name: str) -> None:
        if entry := self.entry:
            self.desk.workspace.hide_columns(entry.id, entry.content.hidden | {name})
