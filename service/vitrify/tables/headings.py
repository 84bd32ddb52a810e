"""Column headings: a name, and perhaps a unit."""

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache

from vitrify.chemistry.feed import UnitName
from vitrify.chemistry.spelling import lookalike, plain

ScaledUnit = tuple[UnitName, float]
"""One of a feed's units, and how many of it a unit holds: mmol/L is ("mol/L", 0.001)."""

_SPELLINGS: dict[ScaledUnit, str] = {
    ("mol/L", 1.0): "moll moll-1 molesl moldm3 molar m",
    ("mol/L", 1e-3): "mmoll molm3 mm",
    ("mol/L", 1e-6): "umoll um",
    ("g/L", 1.0): "gl gl-1 mgml kgm3",
    ("mg/L", 1.0): "mgl mgl-1 ugml gm3",
    ("mg/L", 1e-3): "ugl ngml",
    ("wt%", 1.0): "wt% % %wt mass% weight% %ww",
    ("mass_fraction", 1.0): "massfraction weightfraction wtfraction massfrac fraction gg kgkg",
}
_UNITS = {key: unit for unit, keys in _SPELLINGS.items() for key in keys.split()}
_BRACKETED = re.compile(r"(.+?)[\s,_]*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
MOLAR = re.compile(r"\bmol(?:e|ar)?[ .-]*(?:%|percent|pct|fraction)|% ?mol", re.IGNORECASE)
_UNIT_IN_TITLE = re.compile(
    r"(?:\bunits?\s*[:=\s]|\bin\s|[(\[](?=\S+[)\]](?!:? ?\d)))\s*([^\s,;)\]]{3,}(?: fraction)?)",
    re.IGNORECASE,
)
_STATES_MOLES = re.compile(
    r"[# ]*(?:table \w+[.: ]+)?(?:(?:all|the|glass(?:es)?|oxides?|compositions?|components?|values"
    r"|nominal|target|measured|analy[sz]ed|are|given|expressed|in)[ ,:]+|units?[\s:=]+){0,8}"
    rf"[(\[]?(?:{MOLAR.pattern})s?[)\]. ]*(?:\t|$)",
    re.IGNORECASE,
)
_UNIT_IN_NOTE = re.compile(r"\b\w+/\w+|\b(?:wt|weight|mass) ?%", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(
    r"\b(?:solids|density|moisture|loading|recovery|rsd|uncertaint(?:y|ies)|errors?"
    r"|precision|tds|tss|uds)"
    r"(?:[\s:]*[(\[][^()\[\]]{1,20}[)\]]|:?\s+(?:in |[<\d.]{1,9} )?\S{0,9}[%/]\w*)",
    re.IGNORECASE,
)
# Headings of numbers that are common in laboratory tables, and are not analytes.
_NOT_ANALYTES = re.compile(
    r"ph|eh|orp|t|no|nr|num|id|idx|key|ref|row|seq|rep|run|lot|bin|day|wk|yr|fy|age|qc|qa|df|sg|spg"
    r"|lab|rho|tds|tss|uds|loi|sum|total|t_[ckf]|(temp|time|date|depth|level|height|age_).*"
    r"|.*(density|solids|gravity|loading|moisture|recovery).*"
)


@lru_cache(maxsize=4096)
def find_unit(text: str) -> ScaledUnit | None:
    if text.strip() == "m":
        return None  # molal, or metres
    key = re.sub(r"percent|pct", "%", plain(text).lower()).replace("μ", "u")
    return _UNITS.get(re.sub(r"^in |per|it(re|er)s?|[\s_./·^()\[\]]|-(?!1)", "", key))


def without_other_quantities(text: str) -> str:
    """Less phrases such as `Solids (wt%)`, whose unit is not that of the analytes."""
    return _OTHER_QUANTITY.sub(";", text)


def units_in_title(title: str) -> dict[ScaledUnit, str]:
    """As in `Units: mg/L`, `All results in mg/L` or `Tank analyses (mg/L)`, with their spelling."""
    # With no other unit about, `Dried solids in wt%` speaks of the table itself.
    return _units(_UNIT_IN_TITLE, without_other_quantities(title)) or _units(
        _UNIT_IN_TITLE, re.sub(r"[(\[]", ";", title)
    )


def _units(pattern: re.Pattern[str], words: str) -> dict[ScaledUnit, str]:
    return {unit: text for text in pattern.findall(words) if (unit := find_unit(text))}


def states_moles(line: str) -> bool:
    """Whether a line starts by giving mol% as the table's unit, and does not just mention it."""
    return bool(_STATES_MOLES.match(line))


def units_in_note(note: str) -> dict[ScaledUnit, str]:
    """However they are brought in: a note sets no unit, but may cast doubt on one."""
    note = without_other_quantities(note)
    return _units(_UNIT_IN_NOTE, note) | _units(_UNIT_IN_TITLE, note)


@lru_cache(maxsize=4096)
def split_heading(heading: str) -> tuple[str, str | None]:
    """`Na (mg/L)`, `Na [mg/L]`, `Na, mg/L` and `Na_mg_L` as a name and a unit."""
    text = " ".join(plain(heading[:200]).split()).strip("#*: ")
    if (match := _BRACKETED.fullmatch(text)) and not re.fullmatch(r"\d?[-+]\d?", match[2] or ""):
        return match[1], (match[2] or match[3] or "").strip() or None
    for gap in re.finditer(r"[\s,_/]+|(?=%)", text):
        if gap.start() and find_unit(text[gap.end() :]):
            return text[: gap.start()], text[gap.end() :]
    return text, None


def key_of(name: str) -> str:
    """`Feed ID` and `feed_id` as one key."""
    return "_".join(re.findall(r"[^\W_]+", plain(name).lower()))


def is_known_other(name: str) -> bool:
    return bool(_NOT_ANALYTES.fullmatch(key_of(name)))


def is_misspelt(name: str, known: Mapping[str, str]) -> bool:
    """Whether a heading of numbers is near enough to one of `known` to be a slip for it."""
    if is_known_other(name):
        return False
    name = name.lower().replace(" ", "")
    formula_like = re.fullmatch(r"[a-z]{1,3}(\d[a-z]{0,2}){1,3}\d?", name)
    return bool(
        lookalike(name, known)
        or difflib.get_close_matches(name, known, n=1, cutoff=0.7 if formula_like else 0.8)
    )
