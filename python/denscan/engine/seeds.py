"""From scikit-learn's `random_state` to a seed for the core."""

import numpy as np

type RandomState = int | np.random.RandomState | None


def as_seed(random_state: RandomState) -> int:
    """Return a seed. As in scikit-learn, None draws from NumPy's global generator and an integer seeds a new one."""
    if random_state is None:
        return int(np.random.randint(2**63, dtype=np.int64))
    if not isinstance(random_state, np.random.RandomState):
        random_state = np.random.RandomState(random_state)
    return int(random_state.randint(2**63, dtype=np.int64))
