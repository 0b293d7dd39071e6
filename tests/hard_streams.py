"""Generated streams, each of which calls for one mechanism of the adaptive classifier."""

import numpy as np


def events(X, y):
    return [
        (dict(enumerate(row)), label) for row, label in zip(X.tolist(), y.tolist(), strict=True)
    ]


def board(X, squares):
    return (X[:, :2] * squares).astype(int).sum(axis=1) % 2


def among_noise(rng):
    X = rng.random((2000, 8))
    return events(X, board(X, 2))


def fine_board(rng):
    X = rng.random((6000, 2))
    return events(X, board(X, 6))


def runs_of_labels(rng):
    y = np.repeat(rng.integers(2, size=100), 30)
    return events(rng.normal(y[:, None]), y)


def returning_concepts(rng):
    X = rng.random((6000, 2))
    return events(X, (board(X, 3) + np.arange(6000) // 500) % 2)


def slanted_plane(rng):
    X = rng.normal(size=(2000, 20))
    return events(X, X.sum(axis=1) > 0)


def sum_of_waves(rng):
    X = rng.normal(size=(3000, 12))
    return events(X, np.cos(2.5 * X).sum(axis=1) > 0.5)


def rare_and_mixed_in(rng):
    y = rng.random(6000) < 0.008
    return events(rng.normal(1.5 * y[:, None], size=(6000, 2)), y)


def rare_and_apart(rng):
    """The common classes come in runs and differ in one feature, and the rare one in another."""
    y = np.where(rng.random(8000) < 0.003, 2, np.repeat(rng.integers(2, size=200), 40))
    return events(rng.normal(np.c_[y == 1, 7.0 * (y == 2), 0 * y]), y)


def with_gaps(rng):
    X = rng.random((2000, 2))
    return events(np.where(rng.random((2000, 1)) < 0.3, np.nan, X), board(X, 3))


def among_constants(rng):
    X = np.c_[rng.random((1000, 2)), np.zeros((1000, 100))]
    return events(X, board(X, 4))


def hard_corner(rng):
    """Two easy blobs, and one event in twenty on a board beside them."""
    X, is_hard, y = rng.random((6000, 2)), rng.random(6000) < 0.05, np.arange(6000) % 2
    blobs = X + 1 + np.c_[2 * y, 0 * y]
    return events(np.where(is_hard[:, None], X, blobs), np.where(is_hard, board(X, 4), y))


def runs_and_then_none(rng):
    """While labels come in runs, only age helps. Then sixty classes take turns."""
    y = np.r_[np.repeat(rng.integers(60, size=30), 100), np.arange(800) % 60]
    spreads = np.where(np.arange(len(y)) < 3000, 2, 0.5)[:, None]
    return events(rng.normal(rng.normal(size=(60, 4))[y], spreads), y)


def new_classes(rng):
    y = np.repeat(np.arange(30), 15) // rng.integers(1, 3, size=450)
    return events(rng.normal(rng.normal(size=(30, 6))[y], 0.5), y)


def short_board(rng):
    X = rng.random((200, 4))
    return events(X, board(X, 2))


def rare_by_chance(rng):
    return events(rng.normal(size=(6000, 2)), rng.random(6000) < 0.003)


def two_by_two(rng):
    X = rng.random((2000, 6))
    return events(X, board(X, 2))


def thin_slabs(rng):
    """The classes differ only along a direction in which the features hardly vary."""
    y, common = rng.integers(3, size=2000), rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 8))
    return events(common + 0.05 * rng.normal(rng.normal(size=(3, 8))[y]), y)


def rules_over_categories(rng):
    X = rng.integers(12, size=(5000, 6))
    a, b, c, d = (rng.permutation(12)[X[:, j]] < 6 for j in range(4))
    return events(X.astype(str), np.where(a, b, c & d))


def boxes(rng):
    X = rng.random((5000, 8))
    a, b, c, d, e = (X[:, :5] > [0.5, 0.3, 0.6, 0.4, 0.7]).T
    return events(X, np.where(a, b & c, d ^ e))


def high_for_today(rng):
    """A price wanders, and the label says whether it is above the mean of its last twenty."""
    prices = np.cumsum(rng.normal(size=4020)) * 0.5 + rng.normal(size=4020)
    means = np.convolve(prices, np.ones(20) / 20, "valid")[:-1]
    return events(prices[20:, None], prices[20:] > means)
