"""For each mechanism of the adaptive classifier, a stream on which it fails without that.

Each limit lies between what was measured with the mechanism and with it switched off. The experts
that would cover for it are silenced, and test_experts.py tests those.
"""

import math

import numpy as np
import pytest

import streamdens as sd
from streamdens.classifiers.adaptive.pool import Expert
from tests import hard_streams as streams
from tests.cases import accuracy, teach

COVERING = (Expert.DISCRIMINANT, Expert.FOREST, Expert.TREND)


def answers(stream, delay=0, by_id=False, silenced=COVERING, **arguments):
    model = sd.AdaptiveClassifier(label_delay=0 if by_id else delay, **arguments)
    late = sd.LateLabels(model)
    for i, (x, _) in enumerate(stream):
        yield late.answer_one(i, x) if by_id else model.predict_proba_one(x)
        if i >= delay and by_id:
            late.label_one(i - delay, stream[i - delay][1])
        elif i >= delay:
            model.learn_one(*stream[i - delay])
        if i >= delay:
            model._summary.pool.powers[list(silenced)] = 0.0


def loss(make, seeds=1, start=2 / 3, only=lambda x, y: True, **options):
    """Return a measure: the mean log-loss from some share of the stream on."""

    def measure():
        losses = []
        for seed in range(seeds):
            stream = make(np.random.default_rng(seed))
            scored = list(zip(stream, answers(stream, **options), strict=True))
            chances = [
                p.get(y, 0) for (x, y), p in scored[int(start * len(stream)) :] if only(x, y)
            ]
            losses += [-math.log(max(chance, 1e-6)) for chance in chances]
        return np.mean(losses)

    return measure


def risk_of_a_class_that_is_rare_by_chance():
    stream = streams.rare_by_chance(np.random.default_rng(0))
    return np.mean([answer.get(True, 0) for answer in answers(stream)][3000:])


def error_after_a_file_sorted_by_class():
    rng = np.random.default_rng(0)
    rows = sorted(streams.two_by_two(rng), key=lambda event: event[1])
    return 1 - accuracy(teach(sd.AdaptiveClassifier(recency=False), rows), streams.two_by_two(rng))


def error_among_wrong_labels_of_little_weight():
    rng, model = np.random.default_rng(0), sd.AdaptiveClassifier()
    stream = streams.fine_board(rng)
    for x, y in stream[:5000]:
        model.learn_one(*((x, y, 1.0) if rng.random() < 0.4 else (x, 1 - y, 0.01)))
    return 1 - accuracy(model, stream[5000:])


def error_after_merging_one_class_with_another():
    rng = np.random.default_rng(0)
    stream = streams.two_by_two(rng)
    model, other = (
        teach(sd.AdaptiveClassifier(), [e for e in stream if e[1] == y]) for y in (0, 1)
    )
    model.merge(other)
    return 1 - accuracy(model, streams.two_by_two(rng))


LATE = {"delay": 100, "seeds": 2}
MECHANISMS = {
    "weights of features": (loss(streams.among_noise), 0.105),
    # It is scored from when a class has come back. Until then the order counts for nothing.
    "tuned recency": (loss(streams.runs_of_labels, seeds=3, start=0.1), 0.103),
    "tuned sharpness": (loss(streams.runs_of_labels), 0.115),
    "a surprise votes more": (loss(streams.rare_and_apart), 0.0899),
    "constants stand aside": (loss(streams.among_constants), 0.308),
    "trust in a point": (loss(streams.fine_board, capacity=400), 0.214),
    "trust in an epoch": (loss(streams.returning_concepts), 0.318),
    "no trust while labels are late": (loss(streams.runs_of_labels, by_id=True, **LATE), 0.695),
    "a surprise is kept": (
        loss(streams.hard_corner, 3, only=lambda x, y: x[0] < 1, capacity=200),
        0.708,
    ),
    "a helpful point is kept": (loss(streams.fine_board, capacity=400), 0.234),
    "less recency when all are wrong": (loss(streams.runs_and_then_none, start=0.8), 2.9),
    "a gap has a cost": (loss(streams.with_gaps), 0.415),
    "tuned smoothing": (loss(streams.rare_and_mixed_in, seeds=4, capacity=400), 0.0472),
    "the plain vote": (loss(streams.returning_concepts, seeds=2), 0.244),
    "cells": (loss(streams.sum_of_waves), 0.34),
    "the linear model": (loss(streams.slanted_plane), 0.138),
    "the prior": (loss(streams.rare_and_mixed_in, seeds=4, capacity=400), 0.0474),
    "rehearsing a rare class": (
        loss(streams.rare_and_apart, start=0.4, only=lambda x, y: y == 2),
        1.33,
    ),
    "the late copy of the margins": (loss(streams.runs_of_labels, **LATE), 0.638),
    "no tuning on a class not yet known": (loss(streams.new_classes, seeds=4, start=0), 1.14),
    "no tuning on the first events": (loss(streams.short_board, seeds=60, start=0.1), 0.228),
    "rehearsing after a merge": (error_after_merging_one_class_with_another, 0.0416),
    "opinions on a ticket": (loss(streams.runs_of_labels, by_id=True, **LATE), 0.646),
    "only points known at the answer": (loss(streams.runs_of_labels, by_id=True, **LATE), 0.729),
    "a heavy point votes more": (error_among_wrong_labels_of_little_weight, 0.0948),
    "rehearsing without recency": (error_after_a_file_sorted_by_class, 0.0307),
    "rehearsing only a secluded point": (risk_of_a_class_that_is_rare_by_chance, 0.00583),
}


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_mechanism_earns_its_keep(name):
    measure, limit = MECHANISMS[name]
    assert measure() < limit
