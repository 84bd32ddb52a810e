"""Tables with a row for each sample and analyte, as laboratory databases export them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from vitrify.chemistry.species import find_analyte
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import TooLargeError
from vitrify.tables.account import Account
from vitrify.tables.body import TOTALS
from vitrify.tables.cells import Cell, Row, as_text, is_figure, qualified
from vitrify.tables.headings import id_column, is_harmless, key_of, split_heading
from vitrify.tables.limits import MOST_COLUMNS
from vitrify.tables.mapping import FileMapping

_ROLES = re.compile(
    r"(?P<analyte>(analyte|parameter|constituent|element|component|species|oxide|property)(_name)?)"
    r"|(?P<result>(reported_|final_)?(result|value|conc|concentration|amount|inventory))"
    r"|(?P<unit>(result_)?units?|uom)|(?P<qualifier>(\w+_)?(qualifier|qual|flag)s?|q)"
    r"|(?P<limit>mdl|lod|detection_limit)|(?P<rsd>rsd)|(?P<phase>(waste_)?phase|matrix)"
)
_MATTERS = re.compile(r"unit|basis|fraction")
_ASIDE = re.compile(r"^(no|nr|row|index)?$|method|group|date|time")
_Roles = dict[str, list[int]]


class Pivoted(NamedTuple):
    header: list[str]
    places: list[str]
    rows: list[Row]
    faults: dict[int, str]


def long_roles(headings: list[str]) -> _Roles | None:
    """The columns of each role, if the header is that of a long table."""
    keys, roles = [key_of(split_heading(it)[0]) for it in headings[:100]], _Roles()
    for at, key in enumerate(keys):
        if match := _ROLES.fullmatch(key):
            own = roles.setdefault(match.lastgroup or "", [])
            own += [at] if not own or match.lastgroup in ("qualifier", "result") else []
    if "analyte" not in roles or len(roles.get("result", ())) != 1:
        return None
    return roles if (ids := id_column(keys)) is None else roles | {"id": [ids]}


def pivot(
    header: list[str],
    places: list[str],
    rows: Iterable[Row],
    mapping: FileMapping,
    account: Account,
) -> Pivoted:
    """A row for each sample, and a column for each analyte and kind of unit."""
    headings = list(map(mapping.heading, header, places))
    roles = long_roles(headings) or {}
    carried = [at for at in range(len(header)) if all(at not in own for own in roles.values())]
    common_unit = split_heading(headings[roles["result"][0]])[1]
    samples: dict[tuple[str, str], tuple[int, dict[object, Cell]]] = {}
    columns: dict[object, str] = {"id": "id"}
    faults: dict[int, str] = {}
    for line, cells in rows:
        texts = [*map(as_text, cells), *[""] * (len(header) - len(cells))]
        own = defaultdict(
            str, {it: " ".join(texts[at] for at in roles[it]).strip() for it in roles}
        )
        name, unit = split_heading(own["analyte"])
        if not name or not own.get("id", True) or any(texts[len(header) :]):
            if next(filter(None, texts), "").lower() in TOTALS:
                account.ignored_lines.add(line)
            elif is_figure(own["result"]):
                account.refuse_line(line, "it lacks a sample or an analyte, or has too many cells")
            else:
                account.pass_over(line, cells)
        elif texts != header:
            first, sample = samples.setdefault((own["id"], own["phase"]), (line, {}))
            name = own["analyte"] if own["unit"] else name  # which may be `Al (total)`
            try:
                _add(sample, columns, name, own["unit"] or unit or common_unit or "", own)
            except ValueError as error:
                if mapping.heading(name):
                    faults.setdefault(first, f"{name[:64]}, on line {line}: {error}")
            if own["rsd"] and (known := split_heading(mapping.heading(name))[0]):
                percent = " (%)" * ("%" in headings[roles["rsd"][0]])
                sample[known, "rsd"], columns[known, "rsd"] = own["rsd"], f"{known} rsd{percent}"
            for at in (at for at in carried if texts[at] and headings[at]):
                if sample.setdefault(at, texts[at]) == texts[at]:
                    continue
                key = key_of(split_heading(headings[at])[0])
                if "id" not in roles and at < roles["analyte"][0] and not _ASIDE.search(key):
                    account.refuse_column(header[at] or places[at], "it may name the samples", "id")
                elif _MATTERS.search(key) or (is_figure(texts[at]) and not is_harmless(key)):
                    cause = f"{header[at][:64]} differs between lines {first} and {line}"
                    faults.setdefault(first, cause)
        if len(columns) > MOST_COLUMNS:
            raise TooLargeError(f"the table names more than {MOST_COLUMNS} analytes", "file")

    phases = Counter(label for label, _ in samples)
    for (label, phase), (_, sample) in samples.items():
        sample["id"] = f"{label} {phase}".strip() if phases[label] > 1 else label
    own_places = [""] * len(columns) + [places[at] for at in carried]
    columns |= {at: header[at] for at in carried}
    table = [(line, [sample.get(key, "") for key in columns]) for line, sample in samples.values()]
    return Pivoted(list(columns.values()), own_places, table, faults)


def _add(
    sample: dict[object, Cell],
    columns: dict[object, str],
    name: str,
    unit: str,
    own: dict[str, str],
) -> None:
    """A result in another unit than its column's keeps that unit in its cell."""
    key = find_analyte(name) or name, _quantity(unit)
    heading = columns.setdefault(key, f"{name} ({unit})" if unit else name)
    if key in sample:
        raise ValueError("it is given twice for this sample")
    cell = qualified(own["result"], own["qualifier"], own["limit"])
    is_same = not unit or heading.endswith(f"({unit})") or not is_figure(cell)
    sample[key] = cell if is_same else f"{cell} {unit}"


@lru_cache(maxsize=1024)
def _quantity(unit: str) -> str:
    return (amount_unit(unit[:64]) or Unit.of(unit[:64])).quantity
