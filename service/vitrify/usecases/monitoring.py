"""What monitoring shows of the database. The cost does not grow with the stored outcomes."""

import threading
from concurrent.futures import Future
from typing import NamedTuple

from vitrify.errors import UnavailableError
from vitrify.store import job_counts, plants
from vitrify.store.database import Connection
from vitrify.store.plants import PlantSummary
from vitrify.usecases import drift
from vitrify.usecases.batch_tally import Tally
from vitrify.usecases.service import Service

_ANSWER_WITHIN_S = 3.0
_TALLIES_AT_ONCE = 500


class Standing(NamedTuple):
    plants: list[PlantSummary]
    """Those in service."""
    jobs: dict[tuple[str, str], int]
    """By kind and state."""
    batches: Tally
    """Counts of every row that any batch has stored."""
    properties: list[drift.PropertyDrift]


class Lookout:
    """Reads in a thread of its own, so that a scrape is answered while the database is stuck."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._reading: Future[Standing] | None = None
        self._ended: set[str] = set()
        self._ended_total = Tally()

    def standing(self) -> Standing | None:
        """None if the database fails, or is too slow."""
        with self._lock:
            if self._reading is None or self._reading.done():
                self._reading = Future()
                threading.Thread(target=self._read, args=[self._reading], daemon=True).start()
            reading = self._reading
        try:
            return reading.result(_ANSWER_WITHIN_S)
        except (UnavailableError, TimeoutError):
            return None

    def _read(self, reading: Future[Standing]) -> None:
        try:
            with self._service.database.read() as connection:
                serving = [plant for plant in plants.summaries(connection) if not plant.retired_at]
                jobs, batches = job_counts.by_kind_and_state(connection), self._batches(connection)
            properties = drift.report(self._service).properties
            reading.set_result(Standing(serving, jobs, batches, properties))
        except Exception as error:
            reading.set_exception(error)

    def _batches(self, connection: Connection) -> Tally:
        """A batch that has ended is read only once."""
        has_ended, running = job_counts.batches_ended(connection), Tally()
        unread = list(has_ended.keys() - self._ended)
        for start in range(0, len(unread), _TALLIES_AT_ONCE):
            found = job_counts.tallies(connection, unread[start : start + _TALLIES_AT_ONCE])
            for batch_id, content in found.items():
                own = Tally.from_bytes(content)
                counts = Tally(statuses=own.statuses, compared=own.compared, agreeing=own.agreeing)
                if has_ended[batch_id]:
                    self._ended_total += counts
                    self._ended.add(batch_id)
                else:
                    running += counts
        return self._ended_total + running
