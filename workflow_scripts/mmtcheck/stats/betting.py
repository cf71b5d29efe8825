"""A test that stays valid however often one looks (Waudby-Smith and Ramdas 2024).

A gambler starts with 1 and stakes a share of it on each difference, which lies in [-1, 1]. If the differences favour
nobody, the chance of ever owning W is at most 1 in W. The start is split among several shares, since bold play wins
fastest on a clear effect and loses all on a noisy one.
"""

import numpy as np

# For each share that is staked, the part of the start that plays so.
STAKES = {0.95: 0.5, 0.6: 0.25, 0.3: 0.15, 0.1: 0.1}
LARGEST_LOG = 600


def wealth(differences: np.ndarray) -> np.ndarray:
    """At the start, and after each bet that the difference is above 0."""
    growth = np.log1p(np.outer(np.append(0, differences), list(STAKES))).cumsum(axis=0)
    return np.exp(np.minimum(growth, LARGEST_LOG)) @ list(STAKES.values())
