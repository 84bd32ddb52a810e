"""Each process's cache of built sites, and calls that send a site only to a worker that lacks it.

Workers import this file, and never touch the database.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec, TypeVar

from vitrify.errors import VitrifyError
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.store.site_source import SiteSource

SITES_KEPT = 8
_ROUGH_WARM_UP_S = 3.0  # loads the solver for trees, whose search could fill any time limit

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_sites: OrderedDict[str, Site] = OrderedDict()
_lock = threading.Lock()


class SiteMissingError(Exception):
    """The worker has not been given this site, or has dropped it."""


def site_of(source: SiteSource) -> Site:
    site = _cached(source.sha256)
    if site is None:
        site = source.build()
        with _lock:
            _sites[source.sha256] = site
            if len(_sites) > SITES_KEPT:
                _sites.popitem(last=False)
    return site


def call_with_site(
    site: SiteSource | str,
    function: Callable[Concatenate[Site, _Arguments], _Result],
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Result:
    """What a worker runs. `site` is a source, or only its hash."""
    built = _cached(site) if isinstance(site, str) else site_of(site)
    if built is None:
        raise SiteMissingError
    return function(built, *args, **kwargs)


def call_remotely(
    run: Callable[..., _Result], source: SiteSource, function: Callable[..., _Result], *args: object
) -> _Result:
    """Call `function(site, *args)` through `run`, which runs a function elsewhere and waits."""
    try:
        return run(call_with_site, source.sha256, function, *args)
    except SiteMissingError:
        return run(call_with_site, source, function, *args)


def warm_up(source: SiteSource | None, time_limit_s: float) -> None:
    """Load the engines and a site, and solve once, so that the first request is like any other."""
    from vitrify.engines.formulate import formulate

    if source is not None:
        with suppress(VitrifyError):  # requests and the readiness check report it
            site = site_of(source)
            feeds = site.plant.reference_feeds[:1]
            if site.smooth:
                formulate(site, feeds, Options(), time_limit_s)
            else:
                formulate(site, feeds, Options(), min(time_limit_s, _ROUGH_WARM_UP_S), "any")


def _cached(sha256: str) -> Site | None:
    with _lock:
        if sha256 in _sites:
            _sites.move_to_end(sha256)
        return _sites.get(sha256)
