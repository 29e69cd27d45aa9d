"""From runs, references and further files to one dataset."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.core.arrays import Ints
from workbench.core.errors import Refusal
from workbench.core.options import Settings, option
from workbench.core.run import Run
from workbench.core.words import counted, listed, quoted
from workbench.data.cells import is_list
from workbench.data.dataset import ITEM, Dataset, ScoreColumn
from workbench.readers import json_rows
from workbench.readers.assembly import encode, joined_columns, make_dataset
from workbench.readers.columns import as_labels, as_text, cells, lengths
from workbench.readers.flatten import TEXT, TEXTS
from workbench.readers.limits import CLASSES
from workbench.readers.logs.exchange import EXCHANGE, is_about_output
from workbench.readers.predictions.alignment import (
    Items,
    Placed,
    Sheet,
    differing,
    first_rows,
    taken,
    without_copies,
)
from workbench.readers.predictions.attached import Columns, attach_columns, attach_scores
from workbench.readers.predictions.names import PARTS
from workbench.readers.predictions.references import shared_references
from workbench.readers.predictions.roles import class_probabilities, prediction_roles
from workbench.readers.predictions.runs import Block, blocks_of, other_columns, score_name
from workbench.readers.roles import check_roles, place, refusal
from workbench.readers.source import Source
from workbench.readers.table import Table

ABSENT = "_absent"
"""Marks the records that stand in for references to which a run has no row."""
_ABOUT_A_RUN = re.compile(
    r"(?i)pred|output|response|completion|reasoning|score|correct|latency|tokens|cost|mode|reason"
)
"""A column that only some runs have is taken to describe the examples, unless it is named so."""


@dataclass(frozen=True, kw_only=True)
class PredictionSettings(Settings):
    lower_is_better: tuple[str, ...] = option(
        (),
        "--lower-is-better",
        "Lower is better",
        "a score in the files of which less is better; repeatable",
        metavar="NAME",
    )


def build_predictions(task: str, tables: Sequence[Table], source: Source, run: Run) -> Dataset:
    sheets = _sheets(task, tables, run)
    items = Items(run)
    run.progress(0.2)
    placed = _placed(sheets, items, run)
    runs, given = placed[""], placed["reference"]
    run.progress(0.3)
    own = shared_references(task, given or runs, items, apart=bool(given))
    classes = _classes(own, given or runs) if task == "classification" else []
    blocks = blocks_of(runs, task, classes, run)
    if task == "spans":
        _check_tag_counts(blocks, own["reference"])
    run.progress(0.6)
    inputs = _inputs([*placed["input"], *given, *runs], items, run)
    if task == "correction" and not inputs:
        check_roles(runs[0][0].table, {}, ["input"])
    known = {} if items.ids is None else {"id": items.ids}
    columns = _columns({**known, **inputs, **own}, blocks, given, items, run)
    run.progress(0.9)
    attach_columns(columns, placed["columns"], run)
    attach_scores(columns, placed["scores"], run)
    return make_dataset(
        task,
        columns.items or {"_row": np.arange(items.size)},
        {ITEM: columns.item_of, **columns.records},
        {
            name: block.sheet.table.settings
            for block in blocks
            for name in block.systems.dictionary.to_pylist()
        },
        scores=_scores(columns, source, runs),
        facts=_facts(runs, items),
    )


def _sheets(task: str, tables: Sequence[Table], run: Run) -> dict[str, list[Sheet]]:
    with_reference = any(table.file.part == "reference" for table in tables)
    sheets: dict[str, list[Sheet]] = {part: [] for part in ("", *PARTS)}
    for table, _ in run.part(0, 0.2).steps(tables):
        sheet = Sheet(table, prediction_roles(table, task, with_reference, run))
        check_roles(table, sheet.roles, _needed(sheet, task, with_reference))
        sheets[table.file.part].append(without_copies(sheet, run))
    return sheets


def _needed(sheet: Sheet, task: str, with_reference: bool) -> list[str]:
    table, part = sheet.table, sheet.table.file.part
    keys = [role for role in ("id", "system") if role in sheet.roles]
    if part:
        return keys + {"scores": ["score"], "columns": []}.get(part, [part])
    if task == "scores":
        is_unscored = "prediction" in sheet.roles and "score" not in sheet.roles
        return [*keys, "prediction" if is_unscored else "score"]
    if not with_reference and _holds_only_outputs(sheet):
        remedy = "Add the file of references (--ref)."
        raise refusal(table, "it holds one system's outputs, but no references", remedy=remedy)
    needed = keys + ["reference"] * (not with_reference)
    if task == "classification" and "prediction" not in sheet.roles and "reference" in sheet.roles:
        labels = as_labels(as_text(cells(table, sheet.column("reference"))))
        if class_probabilities(table, sheet.roles, pc.unique(labels).drop_null().to_pylist()):
            return needed
    by_probability = task == "classification" and "probability" in sheet.roles
    return needed + ["prediction"] * ("prediction" in sheet.roles or not by_probability)


def _holds_only_outputs(sheet: Sheet) -> bool:
    others = set(other_columns(sheet))
    if "prediction" in sheet.roles:
        return "reference" not in sheet.roles and (bool(sheet.table.roles) or not others)
    return "reference" not in sheet.roles and others == {json_rows.VALUE}


def _placed(sheets: dict[str, list[Sheet]], items: Items, run: Run) -> dict[str, Placed]:
    runs, given = sheets[""], sheets["reference"]
    placed: dict[str, Placed] = {"reference": [(s, items.place(s, adding=True)) for s in given]}
    joins = [s for part in PARTS for s in sheets[part] if s.ids is not None]
    if len(runs) == 1 and not given and not (joins and runs[0].ids is not None):
        placed[""] = [(runs[0], items.place_alone(runs[0]))]
    else:
        found = [(sheet, items.place(sheet, adding=not given)) for sheet in runs]
        placed[""] = [_with_references(sheet, places, run) for sheet, places in found]
    for part in ("input", "columns", "scores"):
        placed[part] = [(sheet, items.place(sheet, adding=False)) for sheet in sheets[part]]
    return placed


def _with_references(sheet: Sheet, places: Ints, run: Run) -> tuple[Sheet, Ints]:
    strays = np.flatnonzero(places < 0)
    if not len(strays):
        return sheet, places
    names = sheet.ids.take(strays[:3]).to_pylist() if sheet.ids is not None else []
    run.warn(
        f"{sheet.path}: {counted(len(strays), 'prediction has', 'predictions have')} no reference "
        f"and {'was' if len(strays) == 1 else 'were'} left out, such as the id {quoted(names[0])}."
    )
    kept = np.flatnonzero(places >= 0)
    return sheet.only(kept), places[kept]


def _classes(references: dict[str, Any], holders: Placed) -> list[str]:
    distinct = pc.unique(as_labels(pc.unique(references["reference"]))).drop_null()
    if len(distinct) > CLASSES.most:
        sheet = holders[0][0]
        refused = CLASSES.refusal(file=sheet.path, column=sheet.column("reference"))
        refused.fix = "kind"
        raise refused
    return list(distinct.to_pylist())


def _check_tag_counts(blocks: Sequence[Block], references: Any) -> None:
    for block in blocks:
        predicted, true = block.own["prediction"], references.take(block.places)
        both = np.asarray(pc.and_(predicted.is_valid(), true.is_valid()))
        for row in np.flatnonzero(both & (lengths(predicted) != lengths(true)))[:1]:
            raise refusal(
                block.sheet.table,
                f"there are {lengths(predicted)[row]} predicted tags "
                f"for {lengths(true)[row]} true tags",
                row=int(row),
                remedy="Each word needs one of each.",
            )


def _inputs(holders: Placed, items: Items, run: Run) -> dict[str, Any]:
    """Each item's input, from the first file that has one for it."""
    found: dict[str, Any] = {}
    for sheet, places in holders:
        run.check()
        if "input" in sheet.roles:
            rows = first_rows(places, items.size)
            values = taken(cells(sheet.table, sheet.column("input")), rows)
            new = {"input": as_text(values, " ")}
            new |= {"tokens": values.cast(TEXTS)} if is_list(values) else {}
            if "input" in found and sheet.ids is None and "variant" not in sheet.roles:
                _warn_of_other_inputs(sheet, rows[differing(found["input"], new["input"])], run)
            for name, one in new.items():
                known = found.setdefault(name, one)
                found[name] = pc.coalesce(known, one) if known.null_count else known
    return found


def _warn_of_other_inputs(sheet: Sheet, rows: Ints, run: Run) -> None:
    if len(rows := rows[rows >= 0]):
        run.warn(
            f"{place(sheet.table, rows[0])}: the input is not that of the other files, in "
            f"{counted(len(rows), 'row')}. Rows without ids are matched in order, so check it."
        )


def _columns(
    own: dict[str, Any], blocks: Sequence[Block], given: Placed, items: Items, run: Run
) -> Columns:
    sizes = [len(block.sheet) for block in blocks]
    item_of = np.concatenate([block.places for block in blocks])
    records = joined_columns([{"system": b.systems, **b.own} for b in blocks], sizes, run)
    if "prediction" not in records and "reference" in own:
        records["prediction"] = pa.nulls(len(item_of), TEXT)
    columns = Columns(own, records, item_of, items.size)
    columns.scores = dict.fromkeys(
        name
        for block in blocks
        for column in block.sheet.roles.get("score", ())
        if (name := score_name(block.sheet, column)) in records
    )
    for sheet, places in given:
        rows = first_rows(places, items.size)
        for name, values in other_columns(sheet).items():
            if name not in own and name not in records:
                own[name] = taken(values, rows)
    _share_out(columns, blocks, run)
    if given:
        _add_absent(columns, items, run)
    else:
        _warn_of_gaps(columns, blocks[0].sheet.table.dataset, run)
    return columns


def _share_out(columns: Columns, blocks: Sequence[Block], run: Run) -> None:
    """Other columns go to the items if all records agree on them, else to the records."""
    sizes = [len(block.sheet) for block in blocks]
    others = [dict(block.others) for block in blocks]
    for block, found in zip(blocks, others, strict=True):
        if "input" in block.sheet.roles and "variant" in block.own:
            found["variant input"] = as_text(cells(block.sheet.table, block.sheet.column("input")))
    for name, values in joined_columns(others, sizes, run).items():
        run.check()
        held = np.repeat([name in found for found in others], sizes)
        firsts = first_rows(np.where(held, columns.item_of, -1), columns.size)
        if name in columns.records:
            continue
        is_own = name[0] == "_" or (not held.all() and _ABOUT_A_RUN.search(name))
        is_own = is_own or (is_about_output(name) and any(EXCHANGE in found for found in others))
        if is_own or held[differing(values, taken(values, firsts[columns.item_of]))].any():
            columns.items.pop(name, None)
            columns.records[name] = values
        elif name not in columns.items and name != "variant input":
            columns.items[name] = taken(values, firsts)


def _add_absent(columns: Columns, items: Items, run: Run) -> None:
    """A reference to which a run has no row gets a record with no prediction."""
    codes, systems = encode(columns.records["system"])
    variants = encode(columns.records.get("variant", pa.nulls(len(codes), TEXT)))[0]
    passes = codes * (variants.max() + 2) + variants + 1
    models, absent = [], []
    for number in np.unique(passes):
        rows = np.flatnonzero(passes == number)
        lacking = np.flatnonzero(np.bincount(columns.item_of[rows], minlength=items.size) == 0)
        if len(lacking) and items.ids is not None:
            run.warn(
                f"{quoted(systems[int(codes[rows[0]])].as_py())} has no prediction for "
                f"{len(lacking):,} of {counted(items.size, 'reference')}, such as the id "
                f"{quoted(items.ids[int(lacking[0])].as_py())}. They count as wrong."
            )
            models.append(np.full(len(lacking), rows[0]))
            absent.append(lacking)
    if not absent:
        return
    every, model = np.arange(len(codes)), np.concatenate(models)
    for name, values in columns.records.items():
        more = model if name in ("system", "variant") else np.full(len(model), -1)
        columns.records[name] = taken(values, np.concatenate([every, more]))
    columns.records[ABSENT] = np.arange(len(every) + len(model)) >= len(every)
    columns.item_of = np.concatenate([columns.item_of, *absent])


def _warn_of_gaps(columns: Columns, task: str, run: Run) -> None:
    if "id" not in columns.items:
        return
    run.check()
    codes, systems = encode(columns.records["system"])
    if len(systems) > 1:
        pairs = np.sort(columns.item_of * len(systems) + codes)
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
        gaps = np.flatnonzero(np.bincount(pairs // len(systems)) < len(systems))
        if len(gaps):
            lacking = columns.size - np.bincount(pairs % len(systems))
            named = zip(systems.to_pylist(), lacking.tolist(), strict=True)
            first = columns.items["id"][int(gaps[0])].as_py()
            run.warn(gaps_sentence(len(gaps), dict(named), f"the id {quoted(first)}", task))


def gaps_sentence(count: int, lacking: Mapping[str, int], first: str, task: str) -> str:
    """Of the examples that not every run has; `lacking` counts them for each system."""
    named = [f"{quoted(name)} lacks {size:,}" for name, size in lacking.items() if size]
    return (
        f"{task}{': ' * bool(task)}{counted(count, 'example is', 'examples are')} "
        f"{'in only one run' if len(lacking) == 2 else 'not in every run'}, and left out of "
        f"comparisons ({', '.join(named[:5])}; first: {first})."
    )


def _scores(columns: Columns, source: Source, runs: Placed) -> tuple[ScoreColumn, ...]:
    names = list(columns.scores)
    lower = PredictionSettings.restored(source.settings).lower_is_better
    for name in lower:
        if name not in names:
            raise Refusal(
                f"--lower-is-better names {quoted(name)}, which is not a score",
                remedy=f"The scores are {listed(names, most=20)}." * bool(names),
                fix="setting",
            )
    for sheet, _ in runs:
        lower += tuple(sheet.table.facts.get("lower is better", "").split("\n"))
    # MetricX gives an error score from 0 to 25, unless it has been negated.
    errors = (name for name in names if "metricx" in name.lower())
    lower += tuple(name for name in errors if np.nansum(np.asarray(columns.records[name])) > 0)
    return tuple(ScoreColumn(name, name not in lower) for name in names)


def _facts(runs: Placed, items: Items) -> dict[str, str]:
    facts = {name: value for sheet, _ in runs[::-1] for name, value in sheet.table.facts.items()}
    for name in ("encoding", "delimiter", "sheet", "sheets", "run", "lower is better"):
        facts.pop(name, None)
    if task := runs[0][0].table.dataset:
        facts["task"] = task
    for sheet, _ in runs:
        if "probability" in sheet.roles:
            facts.setdefault("probability", sheet.column("probability"))
    return facts | ({"repeated id": items.repeated_id} if items.repeated_id else {})
