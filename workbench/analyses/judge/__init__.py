"""`judge`: what a model judge says of the answers, and whether it can be believed."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np

from workbench.analyses.analysis import Analysis, each
from workbench.analyses.battles import (
    Battles,
    category_column,
    counted_rules,
    record_detail,
    slice_label,
)
from workbench.analyses.estimates import Slice, slices, wanted_metrics
from workbench.analyses.judge import audit_views, model_views
from workbench.analyses.judge.audit import GRADE_MEASURES, PAIR_MEASURES, Audit, audit_of
from workbench.analyses.judge.figures import (
    MODEL_MEASURES,
    ByModel,
    model_results,
    one_sided_models,
)
from workbench.analyses.judge.options import JudgeOptions
from workbench.analyses.judge.remarks import audit_remarks
from workbench.analyses.judge.verdicts import FAVOURED, LONGER, OUTCOME_COLUMNS, PEOPLE, Verdicts
from workbench.analyses.scoring import with_derived
from workbench.core.arrays import Bools
from workbench.core.errors import Refusal
from workbench.core.run import Run
from workbench.core.words import counted, listed, quoted
from workbench.data.dataset import Dataset
from workbench.data.selection import Selection
from workbench.readers.pairs import SIDES
from workbench.readers.people import PEOPLE_SCORE, VOTE_COUNTS
from workbench.report.charts import Chart
from workbench.report.examples import Examples
from workbench.report.grids import Grid
from workbench.report.report import Report
from workbench.report.results import Result

__all__ = ["ANALYSIS", "JudgeOptions", "judge"]

_OF_MODELS = tuple(measure.name for measure in MODEL_MEASURES)
_MEASURES = {one.name: one for one in (*MODEL_MEASURES, *PAIR_MEASURES, *GRADE_MEASURES)}
_ALWAYS_GIVEN = ("position_consistency", "first_position_rate")
_GIVEN_WITH_PEOPLE = ("agreement", "agreement_no_ties", "self_preference")
_LEADING = (
    *("system", "score", PEOPLE_SCORE, *SIDES, "winner", PEOPLE, "orders", FAVOURED, LONGER),
    *("category", "turn", "input"),
)
_MOST_CHARTED_JUDGES = 6


def judge(dataset: Dataset, options: JudgeOptions, run: Run) -> Report:
    asked = wanted_metrics(options, _MEASURES, ())
    verdicts = Verdicts(dataset, Battles.of(dataset), options)
    shown = _with_outcomes(verdicts)
    selection = Selection.parse(options.where)
    rules, picked = counted_rules(selection, OUTCOME_COLUMNS), selection.pick(shown)
    records = rules.pick(shown).records
    whole = Slice(records)
    models = model_results(verdicts, whole, _OF_MODELS, run.part(0, 0.3, "Scoring the models"))
    if not models:
        raise Refusal("the selection picks no verdict that can be scored", remedy="Widen it.")
    audits = _audits(verdicts, whole, run.part(0.3, 0.4, "Auditing the judge"))
    results = [*models.values(), *(one for _, audit in audits for one in audit.values())]

    opened = None if (picked.records == records).all() else picked.records
    grids, charts = _model_views(verdicts, shown, rules, models, run.part(0.4, 0.6))
    if any(name == "mean_score" for name, _ in models):
        charts["grades"] = model_views.grades_chart(verdicts, models, records, opened)
    grids["audit"] = audit_views.audit_grid(audits)
    charts["biases"] = audit_views.biases_chart(audits)
    charted = range(len(verdicts.judges[1]))[:_MOST_CHARTED_JUDGES]
    for place, step in run.part(0.6, 0.7).steps(charted):
        charts.update(audit_views.detail_charts(verdicts, place, records, opened, step))
    if options.by:
        parts = list(slices(shown, records, options.by))[1:]
        more, grids["audit_by"] = _by_slice(verdicts, parts, options.by, run.part(0.7, 1))
        results += more

    given = _given(verdicts, results, asked)
    run.warn(*_warnings(verdicts, whole, audits, given, asked))
    printed = ("models", "audit", *("categories", "audit_by") * bool(options.by))
    return Report(
        tuple(given),
        grids,
        charts,
        Examples(
            shown, picked, _LEADING, describer=partial(record_detail, shown, verdicts.battles)
        ),
        notes=(" ".join([_note(verdicts, records, audits), *audit_remarks(audits)]),),
        choices=_choices(verdicts),
        printed=tuple(name for name in printed if grids[name].rows),
    )


def _with_outcomes(verdicts: Verdicts) -> Dataset:
    derived = verdicts.derived_columns()
    peoples = {name: derived.pop(name) for name in (*VOTE_COUNTS, PEOPLE_SCORE) if name in derived}
    return with_derived(verdicts.dataset, derived).with_columns(records=peoples)


def _audits(verdicts: Verdicts, part: Slice, run: Run) -> list[tuple[str, Audit]]:
    judges = list(enumerate(verdicts.judges[1]))
    found = [(name, audit_of(verdicts, at, part, step)) for (at, name), step in run.steps(judges)]
    return [(name, audit) for name, audit in found if audit]


def _by_slice(
    verdicts: Verdicts, parts: Sequence[Slice], column: str, run: Run
) -> tuple[list[Result], Grid]:
    results: list[Result] = []
    named: list[tuple[str, Audit]] = []
    several = len(verdicts.judges[1]) > 1 and column != "judge"
    for part, step in run.steps(parts):
        results += model_results(verdicts, part, _OF_MODELS, step.part(0, 0.5)).values()
        for name, audit in _audits(verdicts, part, step.part(0.5, 1)):
            results += audit.values()
            named.append((slice_label(part.group, column) + f", {name}" * several, audit))
    return results, audit_views.sliced_grid(named, column)


def _model_views(
    verdicts: Verdicts, shown: Dataset, rules: Selection, models: ByModel, run: Run
) -> tuple[dict[str, Grid], dict[str, Chart]]:
    """The models' figures: whole, by category and by turn. With no categories, the chart of that
    name shows the whole."""
    category = verdicts.options.by or category_column(shown)
    turn = "turn" if "turn" in shown.grouping_columns and category != "turn" else None
    grids = {"models": model_views.models_grid(verdicts, models, rules.pick(shown).records)}
    charts = {"models" if category else "categories": model_views.models_chart(verdicts, models)}
    leading = next(iter(models))[:1]
    for (name, column), step in run.steps([("categories", category), ("turns", turn)]):
        if column is not None:
            some = list(slices(shown, rules.without({column}).pick(shown).records, column))[1:]
            parts = [(one, model_results(verdicts, one, leading, s)) for one, s in step.steps(some)]
            grids[name] = model_views.slices_grid(verdicts, models, parts, column)
            charts[name] = model_views.slices_chart(verdicts, models, parts, column)
    return grids, charts


def _has_people(verdicts: Verdicts) -> bool:
    return verdicts.dataset.has(VOTE_COUNTS[0]) or bool(verdicts.votes.any())


def _given(verdicts: Verdicts, results: Sequence[Result], asked: Collection[str]) -> list[Result]:
    """The results that were asked for, undefined if need be; else those that the data bear on."""
    if asked:
        found = [result for result in results if result.metric in asked]
        for name in [name for name in asked if all(one.metric != name for one in found)]:
            models = verdicts.battles.names
            systems = models if name in _OF_MODELS else verdicts.judges[1]
            found += [_MEASURES[name].result(system, None, 0) for system in systems]
        return found
    always = (*_ALWAYS_GIVEN, *_GIVEN_WITH_PEOPLE * _has_people(verdicts))
    return [result for result in results if result.n or result.metric in always]


def _warnings(
    verdicts: Verdicts,
    whole: Slice,
    audits: Sequence[tuple[str, Audit]],
    given: Sequence[Result],
    asked: Collection[str],
) -> Iterator[str]:
    defined = {result.metric for result in given if result.n}
    scored = whole.records & verdicts.scored
    unmeasured = scored & np.isnan(verdicts.lengths) & np.isnan(verdicts.gaps)
    if 0 < unmeasured.sum() < scored.sum():
        yield (
            f"Figures about length leave out {counted(int(unmeasured.sum()), 'verdict')} of "
            f"{scored.sum():,}, where an answer's text is missing or was not found in the prompt."
        )
    if "lc_win_rate" in defined and (lopsided := one_sided_models(verdicts, whole)):
        yield (
            f"The answers of {listed(map(verdicts.name, lopsided))} are nearly always the longer "
            "or nearly always the shorter, so the length-controlled rate rests on few pairs."
        )
    for name, audit in audits:
        wanted = "self_preference" in asked if asked else _has_people(verdicts)
        if wanted and "self_preference" in audit and not audit["self_preference"].n:
            model = verdicts.own_model(name)
            cause = "no judged model has its name; choose one with --self"
            if model is not None:
                cause = f"people voted on no pair that holds {quoted(verdicts.name(model))}"
            yield f"The self-preference of {quoted(name)} is undefined: {cause}."
    if lacking := [name for name in asked if name not in defined and name != "self_preference"]:
        yield (
            f"These files hold nothing to compute {listed(lacking)} from. Agreement needs matching "
            "votes (--human), position needs the order shown, and length needs the answers' text."
        )


def _note(verdicts: Verdicts, records: Bools, audits: Sequence[tuple[str, Audit]]) -> str:
    names = [name for name, _ in audits]
    words = f"{counted(int((records & verdicts.scored).sum()), 'verdict')} of {listed(names, 3)}"
    words += ", pooled for the models" * (len(names) > 1)
    if failed := int((records & ~verdicts.scored).sum()):
        words += f"; {failed:,} failed"
    owned = map(verdicts.own_model, names if _has_people(verdicts) else ())
    if own := [verdicts.name(model) for model in owned if model is not None]:
        words += f". Own model{'s' * (len(own) > 1)}: {listed(own, 3)}"
    return f"{words}."


def _choices(verdicts: Verdicts) -> dict[str, dict[str, str]]:
    battles = verdicts.battles
    paired = np.flatnonzero(battles.taking_part(battles.decided))
    models = {battles.ids[at]: battles.names[at] for at in paired}
    return {"against": models, "own_model": models}


ANALYSIS = Analysis("judge", JudgeOptions, each(judge), kinds=("verdicts",))
