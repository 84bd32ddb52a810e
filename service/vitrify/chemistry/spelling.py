"""Chemical names as people type them."""

import difflib
import unicodedata
from collections.abc import Mapping

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff\u00ad"))
_DASHES = dict.fromkeys(map(ord, "\u2212\u2010\u2011\u2013\u2014"), "-")
_LOOKALIKES = str.maketrans("01i", "oll")
LONGEST_NAME = 64


def plain(text: str) -> str:
    """`Na₂O` as `Na2O`: ordinary digits, dashes and spaces."""
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE | _DASHES).strip()


def lookalike(text: str, names: Mapping[str, str]) -> str | None:
    """The name that `text` only looks like (`Na20`, `A1`, `CI`). `names` has lower-case keys."""
    shape = text.lower().translate(_LOOKALIKES)
    return next((name for key, name in names.items() if key.translate(_LOOKALIKES) == shape), None)


def nearest(text: str, names: Mapping[str, str]) -> str | None:
    text = plain(text[:LONGEST_NAME])
    close = difflib.get_close_matches(text.lower(), names, n=1, cutoff=0.7)
    return lookalike(text, names) or next((names[key] for key in close), None)


def suggestion(text: str, names: Mapping[str, str]) -> str:
    """The end of an error message, which offers the nearest name if any is near."""
    return f"; did you mean {name}?" if (name := nearest(text, names)) else ""
