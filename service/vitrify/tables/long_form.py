"""Tables with a row for each sample and analyte, as laboratory databases export them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from vitrify.chemistry.species import find_analyte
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
    r"|(?P<unit>(result_)?units?|uom)|(?P<qualifier>(lab_)?(qualifier|qual|flag|q)s?)"
    r"|(?P<limit>mdl|lod|detection_limit)|(?P<rsd>rsd)|(?P<phase>(waste_)?phase|matrix)"
)


class Pivoted(NamedTuple):
    header: list[str]
    rows: list[Row]
    faults: dict[int, str]


def long_roles(header: list[str], mapping: FileMapping) -> dict[str, int] | None:
    """The column of each role, if the header is that of a long table."""
    keys = [key_of(split_heading(mapping.heading(*it))[0]) for it in zip(header, range(99))]  # noqa: B905
    found = [(m.lastgroup, at) for at, key in enumerate(keys) if (m := _ROLES.fullmatch(key))]
    roles = {role: at for role, at in reversed(found) if role}
    if "analyte" not in roles or [role for role, _ in found].count("result") != 1:
        return None
    return roles if (at := id_column(keys)) is None else roles | {"id": at}


def pivot(
    header: list[str], rows: Iterable[Row], mapping: FileMapping, account: Account
) -> Pivoted:
    """A row for each sample. Its other columns, such as a volume, must agree on all its lines."""
    roles = long_roles(header, mapping) or {}
    carried = {at: text for at, text in enumerate(header) if at not in roles.values()}
    common_unit = split_heading(mapping.heading(header[roles["result"]], roles["result"]))[1]
    samples: dict[tuple[str, str], tuple[int, dict[object, Cell]]] = {}
    units: dict[str, dict[str, None]] = defaultdict(dict)
    faults: dict[int, str] = {}
    spellings: dict[str, str] = {}
    for line, cells in rows:
        own = defaultdict(
            str, {role: as_text(cells[at]) for role, at in roles.items() if at < len(cells)}
        )
        name, unit = split_heading(own["analyte"])
        if list(map(as_text, cells)) == header:
            continue
        if next(filter(None, map(as_text, cells)), "").lower() in TOTALS and not name:
            account.ignored_lines.add(line)
            continue
        if not name or not own.get("id", True) or any(map(as_text, cells[len(header) :])):
            account.pass_over(line, cells)
            if is_figure(own["result"]):
                account.refuse_line(line, "it lacks a sample or an analyte, or has too many cells")
            continue
        first, sample = samples.setdefault((own["id"], own["phase"]), (line, {}))
        if unit and own["unit"]:  # such as `Al (total)`
            name = own["analyte"]
        name = spellings.setdefault(find_analyte(name) or name, name)
        unit = own["unit"] or unit or common_unit or ""
        try:
            if name in sample:
                raise ValueError("it is given twice for this sample")
            sample[name] = qualified(own["result"], own["qualifier"], own["limit"])
        except ValueError as error:
            if mapping.heading(name):
                faults.setdefault(first, f"{name[:64]}, on line {line}: {error}")
        sample[name, "unit"], sample[name, "rsd"], units[name][unit] = unit, own["rsd"], None
        for at, text in carried.items():
            cell = as_text(cells[at]) if at < len(cells) else ""
            if cell and sample.setdefault(at, cell) != cell and _may_matter(text, cell, mapping):
                faults.setdefault(first, f"{text[:64]} differs between lines {first} and {line}")
        if len(units) > MOST_COLUMNS:
            raise TooLargeError(f"the table names more than {MOST_COLUMNS} analytes", "file")

    columns: dict[object, str] = {"id": "id"}
    for name, seen in units.items():
        stated = next(filter(None, seen), None)
        columns[name] = f"{name} ({stated})" if stated else name
        if stated and "" in seen and mapping.heading(name):
            account.refuse_column(name, "some of its lines have a unit, and some have none")
        elif any(len(own) > 1 for own in units.values()) and (known := mapping.heading(name)):
            columns[name, "unit"] = f"{split_heading(known)[0]} unit"
        if "rsd" in roles and (known := mapping.heading(name)):
            columns[name, "rsd"] = (
                f"{split_heading(known)[0]} rsd{' (%)' * ('%' in header[roles['rsd']])}"
            )
    columns |= carried.items()
    phases = Counter(label for label, _ in samples)
    for (label, phase), (_, sample) in samples.items():
        sample["id"] = f"{label} {phase}".strip() if phases[label] > 1 else label
    table = [(line, [sample.get(key, "") for key in columns]) for line, sample in samples.values()]
    return Pivoted(list(columns.values()), table, faults)


def _may_matter(heading: str, cell: str, mapping: FileMapping) -> bool:
    key = key_of(split_heading(mapping.heading(heading))[0])
    return bool(key) and not is_harmless(key) and (is_figure(cell) or "unit" in key)
