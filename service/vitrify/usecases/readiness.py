"""Whether a request could be served now."""

import inspect
import math
import threading
import time

from vitrify.errors import UnavailableError, VitrifyError
from vitrify.usecases.service import Service

_PROBE_VALID_S = 10.0
_FAILED_PROBE_VALID_S = 1.0


class Readiness:
    """Remembers the solver's last probe, so that frequent checks start few processes."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._probing = threading.Lock()
        self._probe_again_at = -math.inf
        self._solver_fault: str | None = "the solver is being probed"

    def require(self) -> None:
        """Raise `UnavailableError` unless database, default plant, workers and solver all work."""
        service = self._service
        try:
            service.site(service.serving_set_id(None))
        except VitrifyError as error:
            raise UnavailableError(str(error)) from error
        if fault := (service.pool and service.pool.problem) or self._probe():
            raise UnavailableError(fault)

    def _probe(self) -> str | None:
        from vitrify.engines.gekko.probe import probe_solver

        # One check probes and the others take the last verdict, so a hung solver holds up only one.
        is_first = self._probe_again_at == -math.inf
        if time.monotonic() >= self._probe_again_at and self._probing.acquire(blocking=is_first):
            try:
                inspect.unwrap(probe_solver)()  # past its cache
                self._solver_fault, valid_s = None, _PROBE_VALID_S
            except (UnavailableError, OSError) as error:
                self._solver_fault, valid_s = str(error), _FAILED_PROBE_VALID_S
            finally:
                self._probing.release()
            self._probe_again_at = time.monotonic() + valid_s
        return self._solver_fault
