"""Setting a reply of today beside that of an earlier release."""


def as_then(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict):
        return {key: as_then(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now
