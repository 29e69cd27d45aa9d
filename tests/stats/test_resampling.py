import numpy as np
import pytest
from scipy.sparse import csr_array
from statsmodels.stats.proportion import proportion_confint

from workbench.core.errors import Cancelled
from workbench.core.run import Run
from workbench.stats.intervals import percentiles, wilson
from workbench.stats.resampling import bootstrap, quickest, weighted
from workbench.stats.tally import Tally, compact, mean_tally


@pytest.mark.parametrize(("right", "n"), [(0, 10), (7, 10), (10, 10), (163, 164), (1, 1)])
def test_wilson_equals_statsmodels(right, n):
    assert wilson(right / n, n) == pytest.approx(proportion_confint(right, n, method="wilson"))


def test_percentiles_equal_numpy_and_pass_over_undefined_draws():
    draws = np.random.default_rng(0).normal(size=(999, 3))
    draws[::3, 1] = draws[:, 2] = np.nan
    low, high = percentiles(draws)
    assert np.array([low, high])[:, :2] == pytest.approx(
        np.nanpercentile(draws[:, :2], [2.5, 97.5], axis=0)
    )
    assert np.isnan([low[2], high[2]]).all()


@pytest.mark.parametrize(("n", "coded", "bucketed"), [(500, 0, 0), (50_000, 0, 1), (50_000, 1, 0)])
def test_every_way_of_drawing_gives_the_standard_error(n, coded, bucketed):
    values = np.random.default_rng(1).integers(0, 5, n)
    kinds = mean_tally(np.arange(5.0))
    tally = Tally(kinds.rows, kinds.finish, values) if coded else mean_tally(values * 1.0)
    draws = bootstrap([tally], 1000, 0, Run())
    assert tally.score()[0] == pytest.approx(values.mean())
    assert draws.values[0].std() == pytest.approx(values.std() / np.sqrt(n), rel=0.1)
    assert ("buckets" in draws.signature) == bucketed


def test_tallies_share_their_draws_and_the_seed_fixes_them():
    values = np.random.default_rng(2).normal(size=200)
    tallies = [mean_tally(values), mean_tally(values + 1)]
    first, second = bootstrap(tallies, 50, 7, Run()).values
    assert second - first == pytest.approx(np.ones((50, 1)))
    assert (bootstrap(tallies, 50, 7, Run()).values[0] == first).all()
    assert (bootstrap(tallies, 50, 8, Run()).values[0] != first).any()


def test_groups_and_weights_are_sums():
    tally = mean_tally(np.array([1.0, 3.0, np.nan, 8.0]))
    assert tally.score(np.array([1.0, 1.0, 1.0, 0.0]))[0] == 2
    grouped = tally.grouped(np.array([0, 0, 1, 1]), np.array([0.5, 0.5, 1, 1]))
    assert (len(grouped), grouped.score()[0]) == (2, 5)


@pytest.mark.parametrize("scale", [1, 0.3, 10_000_001])
def test_weighted_sums_are_exact_whichever_precision_is_taken(scale):
    generator = np.random.default_rng(0)
    weights = generator.integers(0, 2, (70, 3000), dtype=np.uint8)
    matrix = generator.integers(-500, 500, (3000, 3)) * float(scale)
    assert weighted(weights, quickest(matrix), Run()) == pytest.approx(
        weights.astype(float) @ matrix, rel=1e-12
    )


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
@pytest.mark.parametrize(("products", "columns"), [(10, 1), (10_000, 7), (10**9, 256)])
def test_a_product_is_the_same_in_any_pieces(monkeypatch, kind, products, columns):
    monkeypatch.setattr("workbench.stats.resampling._COLUMNS_AT_ONCE", columns)
    monkeypatch.setattr("workbench.stats.resampling._SPARSE_PRODUCTS", products)
    generator = np.random.default_rng(0)
    weights = generator.integers(0, 3, (70, 300), dtype=np.uint8)
    matrix = (generator.random((300, 40)) < 0.01) * 2.0
    assert (weighted(weights, kind(matrix), Run()) == weights @ matrix).all()


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_a_product_stops_when_it_is_cancelled(kind):
    run = Run()
    run.cancel()
    with pytest.raises(Cancelled):
        weighted(np.ones((2, 3), np.uint8), kind(np.ones((3, 2))), run)


@pytest.mark.parametrize("size", [300, 30_000])
def test_draws_that_were_made_apart_are_paired(size):
    values = np.random.default_rng(0).normal(size=size)
    first, second = mean_tally(values), mean_tally(values + 1)
    alone = bootstrap([first], 50, 0, Run()).values[0]
    both = bootstrap([first, second], 50, 0, Run()).values
    assert alone.std() > 0
    assert both[1] - alone == pytest.approx(1)
    assert (bootstrap([first], 50, 1, Run()).values[0] != alone).all()


@pytest.mark.parametrize(
    ("odd", "small"), [(32_767, True), (32_768, False), (-1, False), (0.5, False), (np.nan, False)]
)
def test_compact_rows_have_the_same_sums(odd, small):
    rows = np.full((40_000, 2), 30_000, type(odd))
    rows[-1, 1] = odd
    assert (compact(rows).itemsize == 2) == small
    units = np.arange(1, len(rows))
    tally = Tally(compact(rows), np.sqrt).take(units)
    np.testing.assert_array_equal(tally.totals(), rows[units].sum(axis=0))
    np.testing.assert_array_equal(tally.dealt(units - 1, 7).sum(axis=0), tally.totals())
