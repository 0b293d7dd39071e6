"""Test-then-train scores."""

import math
from collections.abc import Hashable

PROBABILITY_FLOOR = 1e-6


def likeliest(probabilities: dict[Hashable, float]) -> Hashable:
    return max(probabilities, key=probabilities.__getitem__) if probabilities else None


class Scores:
    """Accuracy and log-loss over every labelled event, beside the no-change baseline."""

    def __init__(self) -> None:
        self.labelled = 0
        self._right = 0
        self._unchanged = 0
        self._loss = 0.0

    def add(self, y: Hashable, probabilities: dict[Hashable, float], last_label: Hashable) -> None:
        """Score a prediction that was made when `last_label` was the last one learnt."""
        self.labelled += 1
        share = probabilities.get(y, 0.0)
        if share > 0.5 or likeliest(probabilities) == y:
            self._right += 1
        if last_label == y:
            self._unchanged += 1
        self._loss -= math.log(share if share > PROBABILITY_FLOOR else PROBABILITY_FLOOR)

    def means(self) -> dict[str, float | None]:
        totals = {"accuracy": self._right, "log_loss": self._loss}
        totals["no_change_accuracy"] = self._unchanged
        return {
            key: total / self.labelled if self.labelled else None for key, total in totals.items()
        }
