"""Two days of hourly orders, forecast on a Thursday night, and a year of weekly sales."""

import datetime as dt
import sys

import matplotlib.pyplot as plt
import numpy as np

from streamdens import AdaptiveForecaster
from streamdens.integrations import plot

rng = np.random.default_rng(0)
figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 3.4), width_ratios=(3, 2), layout="constrained"
)

times = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=hour) for hour in range(24 * 62)]
hours, is_weekend = np.array([(t.hour, t.weekday() > 4) for t in times]).T
weekday = 5 + 60 * np.exp(-((hours - 8) ** 2) / 3) + 90 * np.exp(-((hours - 17) ** 2) / 8)
weekend = 5 + 50 * np.exp(-((hours - 14) ** 2) / 20)
weather = np.exp(np.convolve(rng.normal(0, 0.03, len(times)), 0.97 ** np.arange(99))[: len(times)])
orders = rng.poisson(np.where(is_weekend, weekend, weekday) * weather)
hourly = AdaptiveForecaster()
hourly.learn_many(orders[:-48], t=times[:-48])
plot.fan(hourly, 48, left, past=72)
left.plot(times[-48:], orders[-48:], ".", color="0.2", markersize=3, label="what came")
left.set(title="Orders an hour, into a weekend", xlabel="", ylabel="orders", ylim=(0, 175))
left.legend(ncols=3, loc="upper left", fontsize="small")

weeks = np.arange(52 * 8)
season = 25 * np.cos(2 * np.pi * weeks / 52) + 40 * (weeks % 52 > 48)
sales = 150 + weeks / 5 + season + rng.normal(0, 6, len(weeks))
weekly = AdaptiveForecaster()
weekly.learn_many(sales[:-52])
plot.fan(weekly, 52, right, past=104)
right.plot(np.arange(1, 53), sales[-52:], ".", color="0.2", markersize=3)
right.set(title="Weekly sales, without times", xlabel="weeks ahead", ylabel="sales")
right.get_legend().remove()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "forecast.png")
