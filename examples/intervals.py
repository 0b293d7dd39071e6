"""Hourly demand with its interval, and the whole distribution of a journey's time."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from streamdens import AdaptiveRegressor
from streamdens.integrations import plot

rng = np.random.default_rng(0)
figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 3.4), width_ratios=(2, 1), layout="constrained"
)

hours = np.arange(24 * 60) % 24
rush = 5 + 60 * np.exp(-((hours - 8) ** 2) / 3) + 90 * np.exp(-((hours - 17) ** 2) / 8)
orders = rng.poisson(rush * np.exp(rng.normal(0, 0.02, len(hours)).cumsum()))
stream = [({"hour": hour}, y) for hour, y in zip(hours, orders, strict=True)]
demand = AdaptiveRegressor()
for x, y in stream[:-96]:
    demand.learn_one(x, y)
plot.prediction_band(demand, stream[-96:], left)
left.set(title="Orders an hour, over four days", xlabel="hours", ylabel="orders")

journey = AdaptiveRegressor()
for km in rng.uniform(2, 20, 3000):
    is_bridge_up = rng.random() < 0.3
    journey.learn_one({"km": km}, 2 * km + 15 * is_bridge_up + rng.normal(0, 1.5))
plot.conditional_density(journey, {"km": 10}, right)
right.set(title="10 km, if a bridge may be up", xlabel="minutes")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "intervals.png")
