"""An alarm on a pump: a short fault, then a lasting change that becomes the new normal."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from streamdens import DensityDetector

THRESHOLD = 0.999

rng = np.random.default_rng(3)
readings = {"pressure": rng.normal(4.0, 0.1, 8000), "temperature": rng.normal(60, 1.5, 8000)}
readings["pressure"][2500:2503] -= 0.9
readings["temperature"][5000:] += 10

detector, scores = DensityDetector(half_life=1000), np.empty(8000)
for i in range(len(scores)):
    event = {name: values[i] for name, values in readings.items()}
    scores[i] = detector.score_one(event)
    if i == 2500:
        print(detector.debug_one(event))
    detector.learn_one(event)
(alarms,) = np.nonzero(scores > THRESHOLD)

figure, axes = plt.subplots(3, figsize=(10, 5.5), sharex=True, layout="constrained")
for ax, (name, values) in zip(axes, readings.items(), strict=False):
    ax.plot(values, color="0.6", linewidth=0.4)
    ax.plot(alarms, values[alarms], "o", color="C3", markersize=4, label=f"score > {THRESHOLD}")
    ax.set_ylabel(name)
axes[0].legend(loc="lower right")
axes[2].plot(np.convolve(scores, np.full(50, 1 / 50))[: len(scores)])
axes[2].set(xlabel="events", ylabel="mean of the\nlast 50 scores", ylim=(0, 1.05))
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "alarm.png")
