"""Formulas of chemicals, checked so that a slip of the keyboard is not taken for a compound."""

import re
from collections import defaultdict

from vitrify.chemistry.elements import CUSTOMARY_FORM, ELEMENT_OF_FORM, HALOGENS, VOLATILE, atoms
from vitrify.chemistry.spelling import plain

_PART = r"(\d+\.\d+|\d*)([A-Z(\[][A-Za-z0-9()\[\]]*)"
_FORMULA = re.compile(rf"{_PART}(?:\.{_PART})*")
# Capitals that spell an element, yet are everyday neighbours inside a formula, as in Na2CO3.
_EVERYDAY_PAIRS = {"CO", "PO", "HO", "HF", "OS", "SC", "CF"}
_VALENCES = {"O": (-2, -2), "H": (1, 1), "C": (-4, 4), "N": (-3, 5), "S": (-2, 6), "F": (-1, -1)}


def _valences(element: str) -> tuple[float, float]:
    if element in _VALENCES:
        return _VALENCES[element]
    if element in HALOGENS:
        return -1, 7
    oxides = [atoms(form) for form, of in ELEMENT_OF_FORM.items() if of == element]
    valences = [2 * oxide["O"] / oxide[element] for oxide in oxides]
    return min(valences), max(valences)


def _compound(text: str) -> dict[str, int]:
    for symbol in re.findall(r"[A-Z][a-z]*|[a-z]+", text):
        if symbol not in CUSTOMARY_FORM and symbol not in VOLATILE:
            raise ValueError(f"{symbol} is not an element; mind the letter case, as in TiO2")
    for match in re.finditer(r"(?=([A-Z]{2})(?![a-z]))", text):
        pair = match[1]
        if pair.capitalize() in CUSTOMARY_FORM and not (match.start() and pair in _EVERYDAY_PAIRS):
            raise ValueError(f"{pair} would be two elements; did you mean {pair.capitalize()}?")
    zero_hint = f"; did you mean {text.replace('0', 'O')}?" if "0" in text else ""
    if re.search(r"(?<!\d)0|\d{3}", text):
        raise ValueError(f"{text} has an impossible number of atoms{zero_hint}")
    try:
        counts = atoms(text)
    except ValueError:
        raise ValueError(f"cannot read {text}: check its brackets") from None
    least, most = (
        sum(_valences(element)[end] * count for element, count in counts.items()) for end in (0, 1)
    )
    if text not in CUSTOMARY_FORM and not least - 1e-9 <= 0 <= most + 1e-9:
        raise ValueError(f"the charges of {text} do not balance{zero_hint or '; or give an assay'}")
    return counts


def parse_formula(text: str) -> dict[str, float]:
    """The atoms of a formula such as `Na2B4O7.10H2O`. Raises ValueError with the cause."""
    text = re.sub(r"\s*[.·•∙⋅*]\s*", ".", plain(text))
    if not _FORMULA.fullmatch(text):
        raise ValueError("write a formula such as SiO2, Al(OH)3 or Na2B4O7.10H2O")
    total: dict[str, float] = defaultdict(float)
    for multiple, compound in re.findall(rf"(?:^|\.){_PART}", text):
        if not float(multiple or 1):
            raise ValueError(f"{compound} is taken zero times")
        for element, count in _compound(compound).items():
            total[element] += float(multiple or 1) * count
    return dict(total)
