"""Slow, obvious versions of each method. They share no code with the package."""

import math

import numpy as np
from scipy import integrate, special

PROFILES = {
    "gaussian": (lambda r: np.exp(-(r**2) / 2), np.inf),
    "ball": (lambda r: 1.0 * (r <= 1), 1),
    "triangular": (lambda r: np.maximum(1 - 2 * r, 0), 0.5),
    "exponential": (lambda r: np.exp(-r), np.inf),
    "epanechnikov": (lambda r: np.maximum(1 - r**2, 0), 1),
}


def ball_volume(dimensions):
    return math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)


def faded(weights, times, half_life):
    times = np.asarray(times, float)
    return np.asarray(weights) * 0.5 ** ((times.max() - times) / half_life)


def histogram_pdf(points, weights, edges, query):
    """The joint histogram, with points clipped into the edge cells."""
    clipped = np.clip(points, [e[0] for e in edges], [e[-1] for e in edges])
    density, _ = np.histogramdd(clipped, edges, weights=weights, density=True)
    if any(not e[0] <= x <= e[-1] for e, x in zip(edges, query, strict=True)):
        return 0.0
    cell = [np.searchsorted(e[1:-1], x, side="right") for e, x in zip(edges, query, strict=True)]
    return density[tuple(cell)]


def parzen_logpdf(points, weights, h, query, kernel="gaussian"):
    u, dimensions = (points - query) / h, points.shape[1]
    r = np.linalg.norm(u, axis=1)
    with np.errstate(divide="ignore"):
        if kernel == "box":
            logs, volume = np.log(1.0 * (np.abs(u) <= 0.5).all(axis=1)), 1.0
        else:
            profile, reach = PROFILES[kernel]
            logs = {"gaussian": -(r**2) / 2, "exponential": -r}.get(kernel, np.log(profile(r)))
            shells = integrate.quad(lambda s: profile(s) * s ** (dimensions - 1), 0, reach)[0]
            volume = dimensions * ball_volume(dimensions) * shells
        mean = special.logsumexp(logs + np.log(weights / weights.sum()))
    return mean - math.log(volume) - np.log(np.broadcast_to(h, dimensions)).sum()


def _ball(points, k, query):
    distances = np.linalg.norm(points - query, axis=1)
    radius = np.sort(distances)[min(k, len(points)) - 1]
    return radius, distances <= radius * (1 + 1e-13)


def knn_pdf(points, weights, k, query):
    radius, inside = _ball(points, k, query)
    share = min(k, len(points)) * weights[inside].mean() / weights.sum()
    return share / (ball_volume(points.shape[1]) * radius ** points.shape[1])


def knn_posterior(points, labels, weights, k, query):
    _, inside = _ball(points, k, query)
    return {y: weights[inside & (labels == y)].sum() / weights[inside].sum() for y in set(labels)}


def bayes(labels, weights, log_density):
    """The posterior from counted priors, given the log density of each selection of points."""
    classes = sorted(set(labels))
    priors = np.log([weights[labels == y].sum() for y in classes])
    scores = priors + [log_density(labels == y) for y in classes]
    return dict(
        zip(classes, special.softmax(scores if scores.max() > -np.inf else priors), strict=True)
    )


def backoff_posterior(cells, labels, weights, nominal, is_joint, query, unit=1.0):
    """The default histogram's posterior. Events and query are cells, or NaN for a gap."""
    classes, has = sorted(set(labels)), ~np.isnan(cells)
    known = np.flatnonzero(~np.isnan(query))

    def count(chosen):
        return np.array([weights[chosen & (labels == y)].sum() for y in classes])

    def divide(above, below, otherwise):
        return np.divide(above, below, out=np.full(len(classes), otherwise), where=below > 0)

    scores = np.log(count(True))
    for j in known:
        own, observed = count(cells[:, j] == query[j]), count(has[:, j])
        mass = observed.sum()
        beside = 0 if nominal[j] else 1 / (3 + mass / (128 * unit))
        sides = sum(count(cells[:, j] == np.clip(query[j] + step, 0, 15)) for step in (-1, 1))
        share = divide(own * (1 - 2 * beside) + sides * beside, observed, own.sum() / mass)
        scores += np.log(mass * share + unit / 4)
    ratio = np.ones(len(classes))
    for size in (8, 4, 2, 1) if is_joint else ():
        sizes = np.where(nominal, 1, size)
        same = cells // sizes == query // sizes
        shares = [divide(count(same[:, j]), count(has[:, j]), 0.0) for j in known]
        expected = count(has[:, known].all(axis=1)) * np.prod(shares, axis=0) * ratio
        ratio *= (count(same[:, known].all(axis=1)) + 2 * unit) / (expected + 2 * unit)
    return dict(zip(classes, special.softmax(scores + np.log(ratio)), strict=True))


def leaders(misses, weights):
    """The candidate to follow before each event, given a row of every candidate's misses."""

    def remembered(values, memory):
        ages = np.subtract.outer(np.arange(len(values)), np.arange(len(values))) - 1
        return np.where(ages >= 0, memory ** np.maximum(ages, 0) * weights, 0) @ values

    def first_of_least(sums):
        return (sums * (1 - 1e-9) <= sums.min(axis=1, keepdims=True)).argmax(axis=1)

    chosen = np.transpose([first_of_least(remembered(misses, m)) for m in (0.999, 0.97, 0.5)])
    best = first_of_least(remembered(np.take_along_axis(misses, chosen, axis=1), 0.999))
    return chosen[np.arange(len(misses)), best]


class Ranks:
    """The exact distribution of weighted values, and how far a model's is from it."""

    def __init__(self, values, weights=None):
        self.values, places = np.unique(values, return_inverse=True)
        up_to = np.cumsum(np.bincount(places, weights))
        self._up_to = np.r_[0, up_to / up_to[-1]]

    def cdf(self, values, side="right"):
        return self._up_to[np.searchsorted(self.values, values, side)]

    def cdf_error(self, model):
        """The largest is at a value or just below one."""
        probes = np.r_[self.values, np.nextafter(self.values, -np.inf)]
        return np.abs(model.cdf(probes) - self.cdf(probes)).max()

    def quantile_errors(self, answers, levels):
        """A repeated value is right for every level that it spans."""
        return np.maximum(self.cdf(answers, "left") - levels, levels - self.cdf(answers)).clip(0)
