"""Paging on a web shop: traffic that stays away one morning, and then a spell of slow answers."""

import datetime as dt
import sys

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np

from streamdens import Monitor
from streamdens.integrations import plot

rng, days = np.random.default_rng(0), np.arange(14 * 288) / 288
times = [dt.datetime(2025, 3, 3) + dt.timedelta(minutes=5 * i) for i in range(len(days))]
usual = 300 - 200 * np.cos(2 * np.pi * days)
usual[(days > 9.3) & (days < 9.6)] = 110  # as at any night, so no fixed threshold would see it
readings = {"requests": rng.poisson(usual), "latency": rng.normal(80, 4, len(days))}
readings["latency"][(days > 12) & (days < 12.4)] += 25

monitor, incidents, ranges = Monitor(), [], []
for i, time in enumerate(times):
    before, event = monitor.incident, {name: readings[name][i] for name in readings}
    ranges.append(monitor.expected_one(event, time) if i >= 288 else {})
    incidents.append(monitor.update(event, time))
    if incidents[-1] and not before:
        print(incidents[-1])

figure, axes = plt.subplots(2, figsize=(10, 4.5), sharex=True, layout="constrained")
for ax, (name, values) in zip(axes, readings.items(), strict=True):
    expected = [each.get(name) for each in ranges]
    plot.series(values, incidents, ax, t=times, expected=expected).set(xlabel="", ylabel=name)
axes[1].xaxis.set_major_formatter(mdates.DateFormatter("%d %b"))
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "monitor.png")
