"""One sample under a histogram, a Parzen window and kNN, each from too rough to too smooth."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from streamdens import HistogramDensity, KNNDensity, ParzenDensity
from streamdens.integrations import plot

rng = np.random.default_rng(1)
values = np.concatenate([rng.normal(-1.5, 0.35, 200), rng.normal(1.5, 1.0, 300)])
grid = np.linspace(-4, 5, 400)
truth = 0.4 * norm.pdf(grid, -1.5, 0.35) + 0.6 * norm.pdf(grid, 1.5, 1.0)

models = {
    **{f"Histogram, {n} bins": HistogramDensity(bins=n, bounds=[-4, 5]) for n in (150, 24, 4)},
    **{f"Parzen, bandwidth {h}": ParzenDensity(bandwidth=h) for h in (0.02, 0.18, 1.0)},
    **{f"kNN, k = {k}": KNNDensity(k=k) for k in (5, 50, 250)},
}

figure, axes = plt.subplots(3, 3, figsize=(10, 7), sharex=True, sharey=True, layout="constrained")
for ax, (title, model) in zip(axes.flat, models.items(), strict=True):
    for value in values:
        model.learn_one({"x": value})
    ax.fill_between(grid, truth, color="0.87")
    plot.density(model, ax, xlim=(-4, 5), linewidth=1.2)
    ax.set(title=title, ylim=(0, 0.75))
    ax.label_outer()
figure.suptitle("500 events from the grey density: too rough, about right, too smooth")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "smoothing.png")
