"""The riskiest share of a stream, whatever its risks look like."""

import numpy as np
import pytest

from streamdens.evaluation.positives import Riskiest

RNG = np.random.default_rng(0)
STREAMS = {
    "smooth": RNG.random(20_000),
    "all tied": np.zeros(20_000),
    "few values": RNG.choice([0.01, 0.3, 0.9], 20_000, p=[0.9, 0.095, 0.005]),
    "falling": RNG.random(20_000) / np.linspace(1, 9, 20_000),
    "rising": RNG.random(20_000) * np.linspace(0.1, 1, 20_000),
    "bursty": np.repeat(RNG.random(1000), 20),
}


@pytest.mark.parametrize("name", STREAMS)
def test_the_share_is_kept(name):
    memory = {}
    flags = np.array(list(map(Riskiest(0.02, memory).admit, STREAMS[name].tolist())))
    assert flags.mean() == pytest.approx(0.02, abs=0.006)
    assert len(memory["risks"]) == 2000


def test_the_riskiest_come_first():
    risks = STREAMS["few values"]
    flags = np.array(list(map(Riskiest(0.02, {}).admit, risks.tolist())))[1000:]
    assert flags[risks[1000:] == 0.9].all()
    assert not flags[risks[1000:] == 0.01].any()
