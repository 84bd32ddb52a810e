"""What every use case works with: the settings, the database and, when serving, the workers."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from vitrify.errors import ConflictError, UnavailableError
from vitrify.formulation.site import Site
from vitrify.pool.background import BackgroundWorkers
from vitrify.pool.workers import WorkerPool
from vitrify.settings import Settings
from vitrify.store import model_sets, plants
from vitrify.store.database import Database
from vitrify.store.migrate import migrate
from vitrify.store.site_source import SiteSource
from vitrify.usecases import sites
from vitrify.usecases.right_of_way import RightOfWay
from vitrify.usecases.starter import install_starter

_GRACE_S = 2.0
"""How long past its own time limit a solver gets to return before its worker is replaced."""

_MOST_ASIDE = 8

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


class Call(Protocol):
    """Waits for `function(*args)`, wherever that runs."""

    def __call__(self, function: Callable[..., _Result], *args: object) -> _Result: ...


def call_here(function: Callable[..., _Result], *args: object) -> _Result:
    return function(*args)


class Service:
    """Shared by all threads. Use cases block, so an event loop calls them from a thread."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.pool: WorkerPool | None = None
        self._places_aside = threading.BoundedSemaphore(_MOST_ASIDE)
        self.right_of_way = RightOfWay()
        self.jobs_changed = threading.Event()
        """Wakes the runner of jobs."""
        self.source = lru_cache(sites.SITES_KEPT)(self._load_source)
        """A model set by its id. Sets are immutable, so this cache is never stale."""

    def serving_set_id(self, plant: str | None) -> int:
        """Read for each request, so that a promotion by any instance takes effect at once."""
        with self.database.read() as connection:
            return plants.serving_set_id(connection, plant)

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

        def in_worker(task: Callable[..., _Result], *arguments: object) -> _Result:
            return pool.submit(task, *arguments, timeout_s=deadline - time.monotonic()).result()

        source = self.source(model_set_id)
        return sites.call_remotely(in_worker, source, partial(function, **kwargs), *args)

    @contextmanager
    def aside(self, *, is_light: bool = False) -> Iterator[Call]:
        """For work that a caller waits for: in a server, a process of the lowest priority."""
        if self.pool is None or is_light:
            yield call_here
            return
        if not self._places_aside.acquire(blocking=False):
            raise UnavailableError(f"{_MOST_ASIDE} files are being read or written already")
        try:
            with closing(BackgroundWorkers(1)) as workers:
                yield workers.run
        finally:
            self._places_aside.release()

    @contextmanager
    def workers(self) -> Iterator[WorkerPool]:
        """Keep a pool of workers, each warmed up on the default plant."""
        size, queue_limit = self.settings.workers, self.settings.queue_limit
        with closing(WorkerPool(size, queue_limit, sites.warm_up, self._warm_up_on)) as pool:
            pool.start()
            self.pool = pool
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
    url = settings.database_url
    if url is None:
        make_data_dir(settings)
    location = url.get_secret_value() if url else settings.data_dir / "vitrify.db"
    with closing(Database(location)) as database:
        migrate(database)
        if settings.starter_plant:
            install_starter(database)
        yield Service(settings, database)


def make_data_dir(settings: Settings) -> None:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = f"cannot make the data folder {settings.data_dir} ({error.strerror})"
        raise UnavailableError(f"{cause}: set VITRIFY_DATA_DIR") from error
