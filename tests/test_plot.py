import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from river import metrics, utils

import streamdens as sd
from streamdens.integrations import plot
from tests.cases import CLASSIFIERS, DENSITIES, TEXTBOOK, blobs, each, hits, teach


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    yield plt.subplots()[1]
    plt.close("all")


@each(DENSITIES)
def test_a_curve_is_the_density_and_leaves_out_an_outlier(case, ax):
    model = case()
    model.learn_many(np.r_[1e9, np.random.default_rng(0).normal(size=900)])
    assert plot.density(model, ax) is ax
    xs, ys = ax.lines[0].get_data()
    assert ys == pytest.approx(model.pdf(xs))
    assert -8 < xs[0] < -2 < 2 < xs[-1] < 8


@each(DENSITIES, taking="absent")
def test_two_features_are_contours_and_more_must_be_chosen(case, ax):
    model = teach(case(), ((x | {"w": 0.0}, y) for x, y in blobs(300)))
    with pytest.raises(ValueError, match="choose 1 or 2"):
        plot.density(model, ax)
    plot.density(model, ax, features=["v", "u"], ylim=[-9, 9])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_ylim(), len(ax.collections)) == (
        "v",
        "u",
        (-9, 9),
        1,
    )


@each(TEXTBOOK)
def test_class_densities_peak_at_their_classes_and_keep_text_as_text(case, ax):
    model = teach(
        case(), (({r"$\bad$": x["u"]}, ["_hidden", r"$\worse$"][y]) for x, y in blobs(900))
    )
    plot.class_densities(model, ax=ax).figure.canvas.draw()
    texts = [text.get_text() for text in ax.get_legend().get_texts()]
    peaks = [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines]
    assert dict(zip(texts, peaks, strict=True)) == pytest.approx(
        {"_hidden": 3, r"$\worse$": -3}, abs=1
    )


@each(CLASSIFIERS)
def test_regions_take_the_colour_of_their_class(case, ax):
    model = teach(case(), blobs(900))
    image = plot.decision_regions(model, ax, xlim=[-3, 3], ylim=[-1, 1]).images[0].get_array()
    for pixel, u in (image[80, 0], -3), (image[80, -1], 3):
        k = list(model.class_counts).index(model.predict_one({"u": u, "v": 0}))
        assert np.corrcoef(pixel, to_rgb(f"C{k}"))[0, 1] == pytest.approx(1)


def test_a_running_metric(ax):
    stream = blobs(500, spread=4)
    plot.running_metric(
        sd.KNNClassifier(), stream, utils.Rolling(metrics.Accuracy, window_size=100), ax
    )
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(
        hits(sd.KNNClassifier(), stream)[-100:].mean()
    )
    assert ax.get_ylabel() == "Accuracy"
