import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.integrations import plot

NAME = r"$\nosuch$"


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def drawn(**columns):
    found = sd.DensityDrift().update_many(pd.DataFrame(columns))[0]
    ax = plot.change(found)
    ax.figure.canvas.draw()  # fails if a user's text is typeset
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["before", "after"]
    assert ax.get_title().split() == str(found).split()
    return found, ax


NOISE, LATE = np.random.default_rng(0).normal(size=1300), np.arange(1300) >= 1000


def test_numbers_get_a_histogram_for_each_side():
    found, ax = drawn(**{NAME: NOISE + 4 * LATE})
    for stairs, values in zip(ax.patches, [found.before, found.after], strict=True):
        shares, edges, _ = stairs.get_data()
        assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(np.mean(values), abs=0.1)


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        (np.where(LATE, NAME, "plain"), [NAME, "plain"]),
        (1.0 * LATE, ["0", "1"]),
        (np.where(LATE, np.nan, NOISE), ["missing", "present"]),
    ],
)
def test_categories_and_gaps_get_bars(values, ticks):
    _, ax = drawn(x=values)
    assert [label.get_text() for label in ax.get_xticklabels()] == ticks
    before, after = np.reshape([bar.get_height() for bar in ax.patches], (2, 2))
    assert sorted(before) == [0, 1]
    assert after == pytest.approx(1 - before, abs=0.1)


def test_dependence_gets_a_scatter_against_the_partner():
    found, ax = drawn(x=NOISE, side=np.where(np.where(LATE, NOISE[::-1], NOISE) > 0, NAME, "b"))
    before, after = (abs(np.corrcoef(each.get_offsets().T)[0, 1]) for each in ax.collections)
    assert before > 0.65 > 0.4 > after
    assert ax.get_ylabel() == found.partner
