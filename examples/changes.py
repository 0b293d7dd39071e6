"""Three things go wrong with a shop's orders, one after another, and each is named and drawn."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from streamdens import DensityDrift
from streamdens.integrations import plot

rng, drift, changes = np.random.default_rng(0), DensityDrift(), []
for i in range(9000):
    weight = rng.lognormal(0, 0.5)
    order = {
        "price": rng.lognormal(3.0 if i < 3000 else 3.3, 0.4),
        "country": rng.choice(["DE", "FR", "IT"], p=[0.5, 0.3, 0.2] if i < 5000 else [0.6, 0.4, 0]),
        "weight": weight,
        "postage": 2 * (weight if i < 7000 else rng.lognormal(0, 0.5)) + rng.normal(3, 0.3),
    }
    drift.update(order)
    changes += drift.changes[:1]
    for change in drift.changes:
        print(f"{change.event:,}: {change}")

figure, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
for change, ax in zip(changes, axes, strict=True):
    plot.change(change, ax)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "changes.png")
