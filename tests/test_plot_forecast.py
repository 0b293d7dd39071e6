import datetime as dt

import matplotlib.pyplot as plt
import numpy as np
import pytest

import streamdens as sd
from streamdens.integrations import plot
from tests.series import DAILY, HOURS, noisy, taught


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    yield plt.subplots()[1]
    plt.close("all")


@pytest.mark.parametrize("times", [HOURS[:300], None], ids=["timed", "untimed"])
def test_a_fan_shows_the_past_the_means_and_the_intervals(ax, times):
    values = noisy(DAILY)[:300]
    model = taught(values, times)
    assert plot.fan(model, 10, ax) is ax
    (before, seen), (after, means) = (line.get_data() for line in ax.lines)
    assert (list(seen), list(means)) == (list(values[-30:]), model.forecast(10))
    assert set(np.diff([*before, *after])) == {1 if times is None else dt.timedelta(hours=1)}
    for band, coverage in zip(ax.collections, (0.9, 0.5), strict=True):
        ends = {end for each in model.forecast_proba(10) for end in each.interval(coverage)}
        assert set(band.get_paths()[0].vertices[:, 1]) == ends


def test_a_young_model_has_no_band_and_others_are_refused(ax):
    plot.fan(taught([1, 2, 3]), 2, ax, coverages=[0.9]).figure.canvas.draw()
    assert list(ax.lines[0].get_ydata()) == [1, 2, 3]
    with pytest.raises(ValueError, match="learnt nothing"):
        plot.fan(sd.AdaptiveForecaster(), 2, ax)
    with pytest.raises(TypeError, match="no forecaster"):
        plot.fan(sd.AdaptiveRegressor(), 2, ax)


def test_nothing_is_drawn_over_a_closed_weekend(ax):
    days = HOURS[0] + 86_400 * np.flatnonzero(np.arange(70) % 7 < 5)
    plot.fan(taught(noisy(DAILY)[:50], days), 10, ax, coverages=[0.9]).figure.canvas.draw()
    assert np.flatnonzero(np.isnan(ax.lines[1].get_ydata())).tolist() == [5]
    assert [np.ptp(band.get_paths()[0].vertices[:, 0]) for band in ax.collections] == [4, 4]
    assert len(ax.get_legend().get_texts()) == 3


def test_a_single_step_has_a_bar_and_a_value_between_gaps_a_dot(ax):
    kept = np.r_[:96, 97, 99, 100]
    model = taught(noisy(DAILY)[kept], HOURS[kept])
    plot.fan(model, 1, ax, coverages=[0.9], past=7).figure.canvas.draw()
    [bar] = ax.collections[0].get_segments()
    assert tuple(bar[:, 1]) == model.forecast_proba(1)[0].interval(0.9)
    assert np.flatnonzero(ax.lines[0].get_markevery()).tolist() == [3]
