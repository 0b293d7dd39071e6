"""From densities to decisions, on river's two-feature Bananas stream."""

import sys

import matplotlib.pyplot as plt
from river import datasets, metrics

from streamdens import AdaptiveClassifier, HistogramClassifier, ParzenClassifier, ParzenDensity
from streamdens.integrations import plot

stream = [({"x": x["1"], "y": x["2"]}, label) for x, label in datasets.Bananas()]
models = {
    "Histogram": HistogramClassifier(),
    "Parzen": ParzenClassifier(),
    "Adaptive": AdaptiveClassifier(),
}
density = ParzenDensity()
for x, _ in stream:
    density.learn_one(x)

figure, (top, bottom) = plt.subplots(2, 3, figsize=(10, 6.4), layout="constrained")
plane = {"xlim": (-3, 3), "ylim": (-2.5, 3)}
for ax, (name, model) in zip(bottom, models.items(), strict=True):
    plot.running_metric(model, stream, metrics.Accuracy(), top[2], label=name)
    plot.decision_regions(model, ax, **plane).set_title(f"{name}: decisions")
plot.density(density, top[0], **plane).set_title("Density of all events")
plot.class_densities(models["Parzen"], "x", top[1]).set_title("Density of x in each class")
top[2].set_title("Test, then train")
top[2].legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "classes.png")
