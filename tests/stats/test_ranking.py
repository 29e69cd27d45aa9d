from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from workbench.core.run import Run
from workbench.stats.ranking import average_precision, curve, ranking_tally, recall_at, roc_auc
from workbench.stats.resampling import bootstrap


@pytest.mark.parametrize("seed", range(8))
def test_measures_equal_scikit_learn_under_any_weights(seed):
    random = np.random.default_rng(seed)
    positive = random.random(200) < 0.3
    scores = np.round(random.normal(positive * 1.0), seed % 3)
    weights = random.integers(0, 3, 200).astype(float)
    false, true, _ = metrics.roc_curve(
        positive, scores, sample_weight=weights, drop_intermediate=False
    )
    tally = ranking_tally(scores, positive, roc_auc, average_precision, recall_at(0.05))
    assert tally.score(weights) == pytest.approx(
        [
            metrics.roc_auc_score(positive, scores, sample_weight=weights),
            metrics.average_precision_score(positive, scores, sample_weight=weights),
            true[false <= 0.05].max(),
        ]
    )


def test_a_column_per_class_gives_the_macro_average():
    random = np.random.default_rng(0)
    labels, scores = random.integers(0, 4, 300), random.dirichlet(np.ones(4), 300)
    tally = ranking_tally(scores, labels[:, None] == np.arange(4), roc_auc)
    assert tally.score()[0] == pytest.approx(
        metrics.roc_auc_score(labels, scores, multi_class="ovr")
    )


def test_one_class_or_no_score_is_undefined():
    assert np.isnan(ranking_tally(np.array([0.1, 0.2]), np.ones(2, bool), roc_auc).score()[0])
    assert np.isnan(ranking_tally(np.full(2, np.nan), np.ones(2, bool), roc_auc).score()[0])


def test_the_curve_equals_scikit_learn_and_keeps_its_ends_when_thinned():
    random = np.random.default_rng(1)
    positive, scores = random.random(3000) < 0.5, np.round(random.random(3000), 3)
    false, true, thresholds = metrics.roc_curve(positive, scores, drop_intermediate=False)
    found = curve(scores, positive)
    assert found.thresholds.tolist() == thresholds.tolist()
    assert found.recall == pytest.approx(true)
    assert found.false_positive_rate == pytest.approx(false)
    thin = found.thinned(50)
    assert len(thin.thresholds) <= 52
    assert (thin.recall[0], thin.recall[-1], thin.false_positive_rate[-1]) == (0, 1, 1)


def _scored(size, seed=0):
    random = np.random.default_rng(seed)
    positive = random.random(size) < 0.2
    return random.normal(positive * 1.5), positive


def test_systems_that_are_ranked_apart_keep_their_values():
    scores, positive = _scored(600)
    systems = np.arange(600) % 3
    tally = ranking_tally(scores, positive, roc_auc, average_precision, apart=systems)
    for own in (systems == system for system in range(3)):
        assert tally.take(np.flatnonzero(own)).score() == pytest.approx(
            [
                metrics.roc_auc_score(positive[own], scores[own]),
                metrics.average_precision_score(positive[own], scores[own]),
            ]
        )


@pytest.mark.parametrize(("taken", "rough"), [(3000, False), (30_000, True)])
def test_narrow_resamples_are_those_of_all_levels(taken, rough):
    tally = ranking_tally(*_scored(40_000), roc_auc, average_precision).take(np.arange(taken))
    narrow = bootstrap([tally], 60, 0, Run())
    full = bootstrap([replace(tally, narrowed=None)], 60, 0, Run())
    assert ("levels-1024" in narrow.signature) == rough
    gap = np.abs(narrow.values[0] - full.values[0]).max(axis=0)
    assert (gap < full.values[0].std(axis=0) * (0.1 if rough else 1e-9)).all()


def test_a_rate_at_a_threshold_is_never_resampled_roughly():
    tally = ranking_tally(*_scored(30_000), roc_auc, recall_at(0.05))
    assert "levels" not in bootstrap([tally], 2, 0, Run()).signature


@pytest.mark.parametrize("hands", [2, 50])
def test_rows_of_equal_length_sum_and_are_dealt_as_any_others(hands):
    draw = np.random.default_rng(0)
    scores = np.where(draw.random((90, 2)) < 0.1, np.nan, draw.integers(0, 5, (90, 2)))
    quick = ranking_tally(scores, draw.random((90, 2)) < 0.5, roc_auc).take(draw.permutation(70))
    plain, order = replace(quick, rows=quick.rows.toarray(), filled=0), draw.permutation(70)
    assert quick.totals().tolist() == plain.totals().tolist()
    assert (np.eye(hands) @ quick.dealt(order, hands)).tolist() == plain.dealt(
        order, hands
    ).tolist()


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("decimals", [1, 9])
def test_the_shortcut_for_many_units_gives_what_their_totals_give(monkeypatch, classes, decimals):
    for module in ("tally", "ranking"):
        monkeypatch.setattr(f"workbench.stats.{module}.LEAST_FOR_SHORTCUT", 1)
    monkeypatch.setattr("workbench.stats.ranking._CACHED_LEVELS", 7)
    random = np.random.default_rng(classes)
    positive = random.random((900, classes)) < 0.3
    scores = random.normal(positive * 1.0).round(decimals)
    scores[:5], scores[5:7] = np.nan, np.inf
    systems = np.arange(900) % 3
    tally = ranking_tally(
        scores, positive, roc_auc, average_precision, recall_at(0.1), apart=systems
    )
    own = np.flatnonzero(systems == 2)[1:]
    some = own[random.random(len(own)) < 0.6]
    assert tally.shortcut(some) is not None
    with_others = (np.append(some, 2), np.append(some, some[:9]), np.append(some, 9))
    for units in (own, some, some[positive[some, 0]], some[:1], *with_others):
        taken = tally.take(units)
        expected = taken.finished(taken.totals()[None])[0]
        assert taken.score() == pytest.approx(expected, rel=1e-12, nan_ok=True)
