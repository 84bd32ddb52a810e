"""What every use case works with: the settings, the database and, when serving, the workers."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Concatenate, ParamSpec, TypeVar

from vitrify.errors import ConflictError, ForbiddenError, UnavailableError
from vitrify.formulation.site import Site
from vitrify.pool.background import Spares
from vitrify.pool.scratch import clear_abandoned
from vitrify.pool.workers import Priority, WorkerPool
from vitrify.settings import Settings
from vitrify.store import keys, model_sets, plants
from vitrify.store.caller import current_key, is_for_control_system
from vitrify.store.migrate import migrate
from vitrify.store.shared_database import SharedDatabase
from vitrify.store.site_source import SiteSource
from vitrify.usecases import sites
from vitrify.usecases.right_of_way import RightOfWay
from vitrify.usecases.starter import install_starter

_GRACE_S = 2.0
"""How long past its own time limit a solver gets to return before its worker is replaced."""

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


def call_here(function: Callable[..., _Result], *args: object) -> _Result:
    return function(*args)


class Service:
    """Shared by all threads. Use cases block, so an event loop calls them from a thread."""

    def __init__(self, settings: Settings, database: SharedDatabase) -> None:
        self.settings = settings
        self.database = database
        self.pool: WorkerPool | None = None
        self.spares: Spares | None = None
        self.right_of_way = RightOfWay()
        self.jobs_changed = threading.Event()
        """Wakes the runner of jobs."""
        # Sets are immutable, so this cache is never stale.
        self._cached_source = lru_cache(sites.SITES_KEPT)(self._load_source)

    def serving_set_id(self, plant: str | None) -> int:
        """Read for each request, so that a promotion by any instance takes effect at once."""
        with self.database.read() as connection:
            return plants.serving_set_id(connection, plant)

    def source(self, model_set_id: int) -> SiteSource:
        """Every answer is solved or described from one, so here simulated ones are withheld."""
        source, key = self._cached_source(model_set_id), current_key.get()
        if key and not key.may_use_simulated and sites.site_of(source).simulated:
            raise ForbiddenError(
                f"the plant {source.plant_name} rests on simulated data here, and an admin has not"
                f" allowed that for the control system's key {key.name}; for a rehearsal, run"
                f" `vitrify keys simulated {key.name} allow`"
            )
        return source

    def site(self, model_set_id: int) -> Site:
        return sites.site_of(self.source(model_set_id))

    def run(
        self,
        model_set_id: int,
        function: Callable[Concatenate[Site, _Arguments], _Result],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Call `function(site, ...)` in a worker or, with none started, in this process."""
        pool = self.pool
        if pool is None:
            return function(self.site(model_set_id), *args, **kwargs)
        deadline = time.monotonic() + self.settings.time_limit_s + _GRACE_S
        priority = Priority.LIVE
        if is_for_control_system():
            priority = Priority.CONTROL
            pool.reserve_worker()  # its key may be newer than this process

        def in_worker(task: Callable[..., _Result], *arguments: object) -> _Result:
            timeout_s = deadline - time.monotonic()
            return pool.submit(task, *arguments, timeout_s=timeout_s, priority=priority).result()

        source = self.source(model_set_id)
        return sites.call_remotely(in_worker, source, partial(function, **kwargs), *args)

    @contextmanager
    def workers(self) -> Iterator[WorkerPool]:
        """Keep a pool of workers, each warmed up on the default plant."""
        size, queue_limit = self.settings.workers, self.settings.queue_limit
        with (
            closing(WorkerPool(size, queue_limit, sites.warm_up, self._warm_up_on)) as pool,
            closing(Spares()) as self.spares,
        ):
            pool.start()
            self.pool = pool
            with self.database.read() as connection:
                if keys.summaries(connection, role="control_system", revoked_at=None):
                    pool.reserve_worker()
            yield pool

    def _warm_up_on(self) -> tuple[SiteSource | None, float]:
        default = None
        with suppress(ConflictError, UnavailableError):  # no default plant, or no database for now
            default = self.source(self.serving_set_id(None))
        return default, self.settings.time_limit_s

    def _load_source(self, model_set_id: int) -> SiteSource:
        with self.database.read() as connection:
            return model_sets.load(connection, model_set_id)


@contextmanager
def open_service(settings: Settings) -> Iterator[Service]:
    """Open the database, bring its schema up to date, and give an empty one the starter plant."""
    clear_abandoned()
    with open_database(settings) as database:
        migrate(database)
        if settings.starter_plant:
            install_starter(database)
        yield Service(settings, database)


def open_database(settings: Settings) -> AbstractContextManager[SharedDatabase]:
    """Whatever its schema."""
    if settings.database_url is None:
        make_data_dir(settings)
    return closing(SharedDatabase(settings.database_location))


def make_data_dir(settings: Settings) -> None:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = f"cannot make the data folder {settings.data_dir} ({error.strerror})"
        raise UnavailableError(f"{cause}: set VITRIFY_DATA_DIR") from error
