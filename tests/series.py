"""Generated series whose noiseless course is known, and how far a forecaster is from that."""

import numpy as np

from streamdens import AdaptiveForecaster

MONDAY = 1_704_067_200.0  # 1 January 2024
STEPS = np.arange(6000)
HOURS = MONDAY + 3600.0 * STEPS
DAILY = 100 + 20 * np.sin(2 * np.pi * STEPS / 24)


def noisy(course, spread=1.0, seed=0):
    return course + np.random.default_rng(seed).normal(0, spread, len(course))


def taught(values, times=None, X=None, **arguments):
    model = AdaptiveForecaster(**arguments)
    model.learn_many(values, X, times)
    return model


def miss(model, truth, xs=None):
    """The mean distance of the forecast from what the next steps should be."""
    return np.abs(np.subtract(model.forecast(len(truth), xs), truth)).mean()


def rolled(values, times, start, horizon, stride):
    """Return the truth, and the 5%, 50% and 95% quantiles and the mean, by origin and lead."""
    model, rows = taught(values[:start], None if times is None else times[:start]), []
    for at in range(start, len(values) - horizon - stride, stride):
        answers = model.forecast_proba(horizon)
        found = [[*each.quantile([0.05, 0.5, 0.95]), each.mean] for each in answers]
        rows.append(np.c_[values[at : at + horizon], found])
        model.learn_many(
            values[at : at + stride], t=None if times is None else times[at : at + stride]
        )
    return np.moveaxis(rows, -1, 0)
