"""Whether something held clearly less often than was promised."""

FALSE_REFUSAL_RATE = 0.01
# With very many rows any shortfall is significant, so a tenth more misses than stated is allowed.
_MISSES_ALLOWED = 1.1


def falls_short(successes: int, trials: int, promised: float, tests: int = 1) -> bool:
    """A one-sided binomial test, one of `tests` that share the false refusal rate."""
    from scipy.special import bdtr

    tolerated = max(1 - _MISSES_ALLOWED * (1 - promised), 0)
    return bool(bdtr(successes, trials, tolerated) < FALSE_REFUSAL_RATE / tests)
