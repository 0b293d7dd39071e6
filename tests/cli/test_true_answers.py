"""The command reports the events' own quantiles, and gives a tied vote to the nearer class."""

from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("model", ["binned", "histogram", "parzen"])
def test_density_and_info_describe_the_events(cli, model):
    sizes = np.random.default_rng(0).permutation(np.repeat([500, 2000, 8000], [300, 120, 30]))
    Path("sizes.csv").write_text("\n".join(["bytes", *map(str, sizes), ""]))
    learnt = cli(
        "density",
        "sizes.csv",
        "--column",
        "bytes",
        "--model",
        model,
        "--state",
        "m.state",
        "--json",
    )
    for result in learnt, cli("info", "m.state", "--json"):
        assert list(result.summary["quantiles"].values()) == [500] * 4 + [2000, 8000, 8000]


def test_a_tied_vote_goes_to_the_nearer_class(cli):
    Path("votes.csv").write_text("x,y\n0,far\n10,near\n9.5,near\n")
    result = cli(
        "classify", "votes.csv", "--target", "y", "--model", "knn", "--set", "k=2", "--json"
    )
    assert result.summary["accuracy"] == pytest.approx(1 / 3)  # the last alone could be known
