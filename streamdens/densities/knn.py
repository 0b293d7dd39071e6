"""The k nearest neighbours density."""

from __future__ import annotations

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import KNNMethod
from streamdens.densities.density import Density


@with_arguments
class KNNDensity(KNNMethod, Density):
    """A density from the distance r to the k-th nearest stored point: k / (n · volume(r)).

    It is never 0 and it is peaked, which suits it to ranking points. It does not integrate to 1,
    so it has no `cdf`, `quantile` or `sample`.

    Parameters
    ----------
    k
        The number of neighbours. None takes √n, for n stored points.
    scale
        Whether to divide each feature by its robust spread.
    index
        `"scan"`, `"kdtree"`, `"sorted"` (for one feature) or `"auto"`. All give the same answers.

    Examples
    --------
    >>> from streamdens import KNNDensity
    >>> density = KNNDensity(k=3)
    >>> density.learn_many([1, 1.1, 1.23, 2, 5.8])
    >>> round(density.pdf(3.2), 6)
    0.142857
    """
