"""Column headings: a name, and perhaps a unit."""

import re
from collections.abc import Sequence
from functools import lru_cache

from vitrify.chemistry.spelling import plain
from vitrify.chemistry.units import Unit, amount_unit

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
_UNIT_IN_NOTE = re.compile(r"\b\w+/\w+|\b(?:wt|weight|mass|mole?) ?%|\bpp[mb]\b", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(
    r"\b(?:solids|density|moisture|loading|recovery|rsd|uncertaint(?:y|ies)|errors?"
    r"|precision|tds|tss|uds)"
    r"(?:[\s:]*[(\[][^()\[\]]{1,20}[)\]]|:?\s+(?:in |[<\d.]{1,9} )?\S{0,9}[%/]\w*)",
    re.IGNORECASE,
)
# Figures that cannot change a recipe.
_HARMLESS = re.compile(
    r"(notes?|comments?|remarks?|date|time|timestamp|temp|temperature|ph|unnamed)(_.*)?"
    r"|(.+_)?(id|no|nr|number|name|code|ref|date|time|temp|temperature|ph|depth|order)"
    r"|t(_[ckf])?|eh|index|rows?|day|week|month|year|of"
    r"|tank|samples?|batch|lot|run|rep(licate)?|method|report|table|page|rev(ision)?|version"
)
_HARMLESS_AMOUNTS = re.compile(
    r"(.+_)?(mdl|lo[dq]|rl|detection_limit|reporting_limit)|sum|total"
    r"|((total|dissolved|undissolved|suspended|insoluble)_)*solids"
)
# In order of preference.
_IDS = (
    *("id", "feed_id", "feed", "feed_name", "sample_id", "sample", "sample_name", "sample_no"),
    *("sample_number", "batch_id", "batch", "tank_id", "tank", "name", "label", "glass"),
    *("client_sample", "lab_id", "location"),
)


def find_unit(text: str) -> Unit | None:
    """One that a table's analytes may have, and that is no other word: mg may be magnesium."""
    unit = amount_unit(text)
    is_clear = unit and (unit.per or text.strip("()[] ").lower() == "kg")
    return unit if unit and is_clear and unit.counts != "activity" else None


def without_other_quantities(text: str) -> str:
    """Less phrases such as `Solids (wt%)`, whose unit is not that of the analytes."""
    return _OTHER_QUANTITY.sub(";", text)


def units_in_title(title: str) -> dict[Unit, str]:
    """As in `Units: mg/L`, `All results in mg/L` or `Tank analyses (mg/L)`, with their spelling."""
    # With no other unit about, `Dried solids in wt%` speaks of the table itself.
    return _units(_UNIT_IN_TITLE, without_other_quantities(title)) or _units(
        _UNIT_IN_TITLE, re.sub(r"[(\[]", ";", title)
    )


def _units(pattern: re.Pattern[str], words: str) -> dict[Unit, str]:
    return {unit: text for text in pattern.findall(words) if (unit := find_unit(text))}


def states_moles(line: str) -> bool:
    """Whether a line starts by giving mol% as the table's unit, and does not just mention it."""
    return bool(_STATES_MOLES.match(line))


def units_in_note(note: str) -> dict[Unit, str]:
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
        unit = amount_unit(rest := text[gap.end() :])
        if gap.start() and unit and (unit.per or rest.lower() == "kg"):
            return text[: gap.start()], rest
    return text, None


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """`Feed ID`, `FeedId` and `feed_id` as one key."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain(name[:200])).lower()
    return "_".join(re.findall(r"[^\W_]+", words))


def is_harmless(key: str, unit: str | None = None) -> bool:
    """Few are with the unit of an amount: `Batch` is, and `Batch (L)` is not."""
    amount = amount_unit(unit or "")
    if amount and not (amount.per and _HARMLESS_AMOUNTS.fullmatch(key)):
        return False
    return bool(_HARMLESS.fullmatch(key) or _HARMLESS_AMOUNTS.fullmatch(key))


def id_column(keys: Sequence[str]) -> int | None:
    others = (
        key for key in keys if re.fullmatch(r".*(sample|site|tank|glass|formulation)_id", key)
    )
    return next((keys.index(key) for key in (*_IDS, *others) if key in keys), None)
