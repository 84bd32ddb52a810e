"""Kernels as users write them: names joined by `+` and `*`, such as `rbf * dot + matern`."""

KERNEL_NAMES = (
    "rbf",
    "matern",
    "matern32",
    "matern52",
    "matern72",
    "rational_quadratic",
    "periodic",
    "dot",
)
MOST_FACTORS = 8

Terms = tuple[tuple[str, ...], ...]


def parse_kernel(expression: str) -> Terms:
    """The names in each product of a sum. Raises `ValueError`, for use in a validator."""
    terms = tuple(
        tuple(name.strip().lower() for name in term.split("*")) for term in expression.split("+")
    )
    names = [name for term in terms for name in term]
    for name in names:
        if name not in KERNEL_NAMES:
            raise ValueError(
                f"{name!r} is not a kernel; join {', '.join(KERNEL_NAMES)} with + and *, "
                "without brackets"
            )
    if len(names) > MOST_FACTORS:
        raise ValueError(f"a kernel has at most {MOST_FACTORS} names, not {len(names)}")
    return terms
