"""Timings, gathered for each plant in turn and printed side by side."""

from collections import defaultdict
from statistics import median

from bench.common import begin_table, table_row, timed

GOAL = 2


def typical_s(action, most=15, budget_s=1.5):
    """The median of the calls that fit the budget. `action` takes the number of the call."""
    seconds = []
    while len(seconds) < most and sum(seconds) < budget_s:
        seconds.append(timed(action, len(seconds))[1])
    return median(seconds)


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.{0 if seconds >= 20 else 1}f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1}f} ms"


def against_peer(seconds, peer_s):
    """For a peer that does the same job."""
    ratio = f"{peer_s / seconds:.{0 if peer_s > 20 * seconds else 1}f}x"
    return f"{duration(seconds)}, {ratio if peer_s >= GOAL * seconds else f'**{ratio}**'}"


def in_units(seconds, unit_s, unit):
    """For a job that no peer does: its time as a multiple of something simpler."""
    count = seconds / unit_s
    return f"{duration(seconds)}, {count:,.{0 if count >= 10 else 1}f} {unit}"


def slowest(times_s, unit_s, unit):
    name = max(times_s, key=times_s.get)
    usual = in_units(median(times_s.values()), unit_s, unit)
    return f"median {usual}; slowest `{name}`, {duration(times_s[name])}"


def print_table(name, heading, subjects, measure):
    """`measure` yields a row's name and its cell, for one plant."""
    rows = defaultdict(dict)
    for plant, subject in subjects.items():
        for row, cell in measure(subject):
            rows[row][plant] = cell
            print(f"  {plant}, {row}: {cell}", flush=True)
    begin_table(name, [heading, *subjects])
    for row, cells in rows.items():
        table_row(row, *(cells.get(plant, "") for plant in subjects))
