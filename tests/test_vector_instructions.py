"""The loops over all stored points compile to vector instructions."""

import re

import numba
import numpy as np
import pytest

from streamdens.adaptive import search, selection
from streamdens.anomaly import remoteness
from streamdens.compiled import arithmetic, pipeline
from streamdens.neighbors import distances, shortlist, sieve
from streamdens.smoothing import gaussian, window
from streamdens.summaries import axes

ARGUMENTS = {"Floats": np.zeros(1), "Singles": np.zeros(1, np.float32), "float": 0.0, "bool": True}
ARGUMENTS |= {"Ints": np.zeros(1, np.int64), "int": 0, "_Term": (0, *np.zeros(3, np.float32))}
ARGUMENTS |= {"_Scores": np.zeros((1, 1), np.float32), "np.float32": np.float32(0)}
# The operation that each loop is there for.
LOOPS = {
    distances._add_squares: "fmul",
    distances.add_category_costs: "fadd",
    search._start_from_age_and_trust: "fmul",
    search._add_one: "fsub",
    search._add_four: "fsub",
    search._add_four_numbers: "fsub",
    sieve._add_four_squares: "fsub",
    arithmetic.add_multiple: "fmul",
    remoteness._add_distances: "fmul",
    shortlist._lower: "fcmp",
    shortlist._lower_by_four: "fcmp",
    selection._count_within: "fcmp",
    gaussian.to_heights: "fmul",
    window.discount: "fmul",
    window.gaussian_heights: "fmul",
    gaussian.sum_of_heights: "fmul",
    axes._add_rough_cells: "fmul",
    arithmetic.weight_below: "fadd",
}


@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="a checked index cannot be vectorised")
@pytest.mark.parametrize("loop", LOOPS, ids=lambda loop: loop.__name__)
def test_the_loop_is_vectorised(loop):
    *kinds, _ = (kind.split()[0] for kind in loop.function.__annotations__.values())
    signature = tuple(numba.typeof(ARGUMENTS[kind]) for kind in kinds)
    options = loop.options | {"pipeline_class": pipeline.EntryCompiler}
    fresh = numba.njit([signature], **options)(loop.function)  # cached code keeps no listing
    assert re.search(rf"{LOOPS[loop]} [a-z ]*<\d+ x (double|float)>", fresh.inspect_llvm(signature))
