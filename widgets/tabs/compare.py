"""The Compare tab."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from PySide6.QtCore import QSignalBlocker

from widgets.desk import Desk
from widgets.tabs import TabEntry
from widgets.tabs.base import AnalysisTab
from widgets.tabs.compare_runs import RunsDialog
from widgets.tabs.runner import Work
from widgets.views.banner import Answers
from widgets.views.controls import Choices
from widgets.views.parts import button
from workbench.analyses.compare.across import opened_by
from workbench.analyses.compare.examples import PairExamples
from workbench.analyses.compare.options import CompareOptions, GlanceOptions, ViewOptions
from workbench.analyses.compare.reports import compare_tasks
from workbench.analyses.compare.runs import has_runs, placed
from workbench.analyses.compare.views import views_for
from workbench.analyses.logs.issues import is_log
from workbench.core.words import listed
from workbench.data.rules import Rule
from workbench.data.selection import Selection
from workbench.report.report import Report
from workbench.workspace import Entry

_TASKS = "tasks"
_WITH_SEARCHES = ("summary", "scoreboard", "slices", "checks")
_DRAWS = ("resamples", "seed")
_CONTROLS = {"scoreboard": ("baseline", "all_pairs"), "prompts": (), _TASKS: ("baseline",)}
_CHART_CONTROLS = {"slices": ("slice_by", "lead"), "words": (), "confusions": (), _TASKS: ()}
_GATE = ("fail_on_regression", "margin")
_NOT_SCORING = {"where", "by", "baseline", "system", "slice_by", "groups", "steps", *_DRAWS, *_GATE}


class CompareTab(AnalysisTab):
    reports: ClassVar[Mapping[str, str]] = {
        "summary": "Summary",
        "scoreboard": "Scoreboard",
        "changes": "Changes",
        "words": "Words",
        "confusions": "Confusions",
        "slices": "Slices",
        "checks": "Checks",
        "prompts": "Prompts",
        _TASKS: "All Tasks",
    }

    def __init__(self, desk: Desk, about: TabEntry) -> None:
        super().__init__(desk, about)
        self.view.topics = ("paired_test", "holm")
        self.runs_button = button("Group Runs…", self._group_runs)
        self.weak_button = button("Find Weak Slices", self._show_weak_slices)
        self.sweep_button = button("Sweep Formats…", self._sweep)
        for tool in (self.runs_button, self.weak_button, self.sweep_button):
            self.view.figures_card.add_tool(tool)
        self._sorted_for: object = None
        self._known: set[str] = set()
        self._scores: tuple[str, list[str]] = ("", [])

    def controls(self) -> Sequence[str]:
        entry = self.entry
        names = _CONTROLS.get(self.page, ("system", "baseline"))
        if entry and len(entry.content.systems) < 2:
            return ()
        many = entry is not None and len(entry.content.systems) > 2
        return [name for name in names if many or name not in ("system", "all_pairs")]

    def chart_controls(self) -> Sequence[str]:
        return _CHART_CONTROLS.get(self.page, ("lead",))

    def detail_controls(self) -> Sequence[str]:
        entry = self.entry
        return (
            ("heat_map",) if entry and entry.kind == "generation" and _stored(entry).model else ()
        )

    def more_controls(self) -> Sequence[str]:
        scoring = () if self.page == _TASKS else ("metrics", "cluster")
        return (*scoring, *_DRAWS, *_GATE)

    def choices(self) -> dict[str, Choices]:
        found: dict[str, Choices] = {"lead": {}, "slice_by": {}, "cluster": {}}
        return found | super().choices()

    def entries(self, entry: Entry) -> Sequence[Entry]:
        return self._tasks(entry) if self.page == _TASKS else (entry,)

    def options(self, entry: Entry) -> CompareOptions:
        options = _stored(entry)
        if self.page == _TASKS:
            return replace(options, where="", system=None, views=("scoreboard",))
        views = [self.page]
        if self.page == "scoreboard" and len(entry.content.systems) > 1:
            views += ["tests", *["runs"] * has_runs(entry.content.systems, options)]
        saved = entry.named_selections if self.page in ("summary", "slices") else {}
        slices = tuple(f"{name.replace('=', '＝')}={rule}" for name, rule in saved.items())
        return replace(options, views=tuple(views), saved=slices)

    def stages(self, options: CompareOptions) -> Sequence[CompareOptions]:
        """Point values, then intervals, then whatever the page has to search for."""
        glance = GlanceOptions(**vars(options))
        slow = [ViewOptions(**vars(options))] * (self.page in _WITH_SEARCHES)
        return replace(glance, resamples=0), glance, *slow

    def work(self, entries: Sequence[Entry]) -> Work:
        """On the page of all tasks, each is scored as on its own pages."""
        if self.page != _TASKS:
            return super().work(entries)
        scoring = [replace(_stored(entry), where="") for entry in entries]
        analysis = replace(self.analysis(), analyse=partial(compare_tasks, scoring))
        return lambda options, run: analysis.report([e.dataset for e in entries], options, run)

    def command(self) -> str | None:
        """No one command scores several tasks each with its own options."""
        entries = self.entries(self.entry) if self.entry else ()
        scoring = [
            {
                name: value
                for name, value in _stored(one).changed().items()
                if name not in _NOT_SCORING
            }
            for one in entries
        ]
        return super().command() if all(one == scoring[0] for one in scoring) else None

    def first_steps(self) -> Answers:
        return {
            **super().first_steps(),
            "Load Harness Logs": partial(self.desk.load_demo, "logs"),
            "Load Prompt Variants": partial(self.desk.load_demo, "prompts"),
            "Sweep Prompt Formats…": self._sweep,
        }

    @property
    def selects(self) -> bool:
        return super().selects and self.page != _TASKS

    def refresh(self) -> None:
        self._offer_pages()
        entry = self.entry
        if entry:
            self._offer_new_score(entry)
        several = entry is not None and len(entry.content.systems) > 1
        self.runs_button.setVisible(several and self.page == "scoreboard")
        self.sweep_button.setVisible(self.page in ("checks", "prompts"))
        self.weak_button.setVisible(self.page == "slices")
        super().refresh()

    def show_report(self, report: Report) -> None:
        """A new pair of systems starts with its biggest losses."""
        super().show_report(report)
        self.weak_button.setEnabled(bool(self._weak_grids()))
        examples = report.examples
        if isinstance(examples, PairExamples):
            subject = (examples.dataset.id, examples.pair, examples.leading)
            if subject != self._sorted_for:
                self._sorted_for = subject
                self.view.table.sort_by(examples.change, descending=not examples.higher_is_better)

    def _offer_pages(self) -> None:
        """New prompt variants open on their page, as do the logs of several tasks."""
        entry = self.entry
        offered = ["summary"]
        if entry and entry.content.built:
            offered = views_for(replace(entry.content.built, systems=entry.content.systems))
            offered += [_TASKS] * (len(self._tasks(entry)) > 1)
        names = list(self.reports)
        page = self.page if self.page in offered else offered[0]
        if entry and entry.id not in self._known and "prompts" in offered:
            page = "prompts"
        new = [one for one in self._tasks(entry) if one.id not in self._known] if entry else []
        if sum(map(_is_log, new)) > 1:
            page = _TASKS
        self._known = {one.id for one in self.desk.workspace.entries}
        with QSignalBlocker(self.pages):
            for at, name in enumerate(names):
                if self.pages.isTabVisible(at) != (name in offered):
                    self.pages.setTabVisible(at, name in offered)
            self.pages.setCurrentIndex(names.index(page))
        self.pages.setVisible(len(offered) > 1)

    def _tasks(self, entry: Entry) -> list[Entry]:
        """This source and the others that share two of its systems. Harness logs always go
        together, and a demo's sources only with their own."""
        names = {system.name for system in entry.content.systems}

        def belongs(other: Entry) -> bool:
            if other.kind not in self.analysis().kinds or _credit(other) != _credit(entry):
                return False
            shared = names & {system.name for system in other.content.systems}
            return len(shared) > 1 or (_is_log(entry) and _is_log(other))

        return [one for one in self.desk.workspace.entries if one.id == entry.id or belongs(one)]

    def pick(self, rule: Rule, owns: Sequence[str] = (), add: bool = False) -> None:
        """On the page of all tasks, a click goes to that task's own page."""
        if self.page != _TASKS:
            super().pick(rule, owns, add)
            return
        workspace, (id_, system, examples) = self.desk.workspace, opened_by(rule)
        if task := workspace.state.entry(id_):
            workspace.make_current(id_)
            if system and system != _stored(task).baseline:
                self.set_options(system=system)
            if examples:
                workspace.select(id_, Selection((examples,)))
            paired = "changes" if examples else "summary"
            self.open_page(paired if len(task.content.systems) > 1 else "scoreboard")

    def _weak_grids(self) -> list[str]:
        """The tables of weak slices, first those whose first slice stands out."""
        grids = self.report.grids if self.report else {}
        found = [name for name in ("lost-most", "weakest") if name in grids]
        return sorted(found, key=lambda name: not grids[name].rows[0][0].strong)

    def _show_weak_slices(self) -> None:
        self.view.figures_card.choose(self._weak_grids()[0])

    def _offer_new_score(self, entry: Entry) -> None:
        """Scores that are dropped on an open comparison change nothing on most of its pages."""
        names = [score.name for score in entry.content.built.scores] if entry.content.built else []
        (id_, known), self._scores = self._scores, (entry.id, names)
        if id_ == entry.id and (new := [name for name in names if name not in known]):
            lead = partial(self.set_options, "Choose the metric", lead=new[0], metrics=())
            text = f"Added as a metric, with the same tests: {listed(new, most=3)}."
            self.desk.tell(text, "note", {"Compare by It": lead})

    def _sweep(self) -> None:
        from widgets.tabs.probes.sweep import open_sweep

        open_sweep(self.desk, self, partial(self.open_page, "prompts"))

    def _group_runs(self) -> None:
        if entry := self.entry:
            dialog = RunsDialog(placed(entry.content.systems, _stored(entry)), self)
            dialog.accepted.connect(partial(self._regroup, dialog))
            dialog.open()

    def _regroup(self, dialog: RunsDialog) -> None:
        groups, steps = dialog.entries()
        self.view.figures_card.choose("checkpoints" if dialog.has_steps else "seeds")
        self.view.chart_card.choose("checkpoints" if dialog.has_steps else "seeds")
        self.set_options("Group runs", groups=groups, steps=steps)


def _is_log(entry: Entry) -> bool:
    built = entry.content.built
    return built is not None and built.kind == "scores" and is_log(built)


def _credit(entry: Entry) -> str:
    return entry.content.source.credit


def _stored(entry: Entry) -> CompareOptions:
    """The entry's options, less those that name a system or a metric that has gone."""
    options, built = entry.options(CompareOptions), entry.content.built
    ids = [system.id for system in entry.content.systems]
    baseline = options.baseline if options.baseline in ids else next(iter(ids), None)
    others = [one for one in ids if one != baseline]
    scores = {score.name for score in built.scores} if built else set()
    lead = "mean" if options.lead in {*scores, *entry.content.attachments} else options.lead
    return replace(
        options,
        baseline=baseline,
        system=options.system if options.system in others else next(iter(others), None),
        lead=options.lead if not options.metrics or lead in options.metrics else None,
        by=None,
        groups=tuple(one for one in options.groups if one.rpartition("=")[0] in ids),
        steps=tuple(one for one in options.steps if one.rpartition("=")[0] in ids),
    )
