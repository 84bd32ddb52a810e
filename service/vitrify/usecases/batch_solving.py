"""What a worker does with a chunk: read it, solve it, and make rows that are ready to insert."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from vitrify.chemistry.feed import Feed
from vitrify.engines.formulate import formulate
from vitrify.engines.solution import AGREEMENT
from vitrify.errors import VitrifyError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.store.outcome_rows import NewRow
from vitrify.tables.documents import printable
from vitrify.tables.feed_chunks import lone_rows, read_chunk, read_rows
from vitrify.tables.feed_rows import FeedRow
from vitrify.usecases.batch_tally import Tally

logger = logging.getLogger(__name__)


class SolvedChunk(NamedTuple):
    rows: list[NewRow]
    tally: Tally


def solve_chunk(
    site: Site, chunk: bytes, options: Options, time_limit_s: float, sample_size: int
) -> SolvedChunk:
    """`time_limit_s` is for each feed. Gekko solves `sample_size` of them again, for the tally."""
    read = read_chunk(chunk)
    outcomes = _outcomes(site, read, options, time_limit_s)
    asked = options.model_dump_json(exclude_defaults=True).encode()[:-1]  # it names the engine
    as_typed = [] if all(row.feed for row in read) else lone_rows(chunk)
    to_json = Feed.__pydantic_serializer__.to_json
    rows: list[NewRow] = []
    for place, (row, outcome) in enumerate(zip(read, outcomes, strict=True)):
        if row.feed:
            request = b'%s,"feed":%s}' % (asked, to_json(row.feed, exclude_defaults=True))
        else:
            request = b'%s,"row":%s}' % (asked, orjson.dumps(as_typed[place]))
        loading = outcome.batch.waste_loading if outcome.batch else None
        rows.append((row.id, outcome.status, outcome.engine, loading, request, outcome.to_bytes()))

    tally = Tally.of(outcomes, list(site.plant.chemicals))
    by_gekko = []  # `mip` and `evolutionary` ask for no second opinion
    if options.engine in ("gekko", "gekko-full"):
        by_gekko = [outcome for outcome in outcomes if outcome.batch]
    elif options.engine == "sqp":
        solved = [
            row.feed for row, own in zip(read, outcomes, strict=True) if row.feed and own.batch
        ]
        with_gekko = options.model_copy(update={"engine": "gekko"})
        by_gekko = solve_each(site, solved[:sample_size], with_gekko, time_limit_s)
    gaps = [abs(outcome.engine_gap) for outcome in by_gekko if outcome.engine_gap is not None]
    tally.sampled, tally.compared = len(by_gekko), len(gaps)
    tally.agreeing, tally.largest_gap = sum(gap <= AGREEMENT for gap in gaps), max(gaps, default=0)
    return SolvedChunk(rows, tally)


def solve_row(site: Site, row: object, options: Options, time_limit_s: float) -> Outcome:
    """Read and solve again a row that was stored as typed."""
    return _outcomes(site, read_rows(row), options, time_limit_s)[0]


def solve_each(
    site: Site, feeds: Sequence[Feed], options: Options, time_limit_s: float
) -> list[Outcome]:
    """As `formulate`, but a feed that breaks the solver fails alone."""
    try:
        return formulate(site, feeds, options, time_limit_s * len(feeds)) if feeds else []
    except (MemoryError, OSError):
        raise  # no fault of the feed, so the chunk is tried again
    except Exception as error:
        if len(feeds) > 1:
            return [solve_each(site, [feed], options, time_limit_s)[0] for feed in feeds]
        logger.exception("A feed could not be solved")
        cause = str(error) if isinstance(error, VitrifyError) else "a fault in the solver"
        return [Outcome("failed", options.engine, message=cause)]


def _outcomes(
    site: Site, read: Sequence[FeedRow], options: Options, time_limit_s: float
) -> list[Outcome]:
    solved = iter(solve_each(site, [row.feed for row in read if row.feed], options, time_limit_s))
    outcomes = []
    for row in read:
        outcome = next(solved) if row.feed else Outcome("invalid", message=row.error or "")
        if outcome.status == "invalid":
            outcome.message = printable(f"{outcome.message} ({row.axis} {row.line} of the file)")
        outcome.notes = row.notes
        outcomes.append(outcome)
    return outcomes
