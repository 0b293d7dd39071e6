"""A latency that moves, as seen by a density with a half-life and by one without."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from streamdens import BinnedParzenDensity
from streamdens.integrations import plot

rng = np.random.default_rng(0)
models = {
    "half_life=1000": BinnedParzenDensity(bounds=[0, None], half_life=1000),
    "never forgets": BinnedParzenDensity(bounds=[0, None]),
}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for stage, (ax, median) in enumerate(zip(axes, (20, 35, 55), strict=True), start=1):
    latencies = rng.lognormal(np.log(median), 0.2, size=10_000)
    ax.hist(latencies, bins=50, density=True, color="0.87", label="the last 10,000 events")
    for name, model in models.items():
        for latency in latencies:
            model.learn_one({"latency, ms": latency})
        plot.density(model, ax, xlim=(0, 100), label=name)
    ax.set(title=f"After {10_000 * stage:,} events", xlim=(0, 100))
    ax.label_outer()
axes[-1].legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "drift.png")
