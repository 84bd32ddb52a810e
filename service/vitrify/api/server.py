"""Serving the application on a socket."""

import gc
import math
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable

import uvicorn

from vitrify.api.app import create_app
from vitrify.errors import UnavailableError
from vitrify.usecases.service import Service

_POLL_S = 0.05
_OBJECTS_BETWEEN_COLLECTIONS = 2000
"""Unlike a command, a server prefers many short pauses."""
_STOP_MARGIN_S = 5
"""Past the time limit of a solve, so that a stop cuts off no request that was accepted."""
_KEEP_ALIVE_S = 130
"""Longer than proxies keep an idle connection, so that none sends a request as it is closed."""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"cannot listen on {host} port {port}: {error.strerror}"
        raise UnavailableError(f"{cause}; choose another with --host or --port") from error
    # Accepted connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    service: Service,
    listener: socket.socket,
    on_ready: Callable[[], None],
    on_waiting: Callable[[str], None],
) -> None:
    """Serve until a signal comes. `on_waiting` hears each new reason for not being ready yet."""
    app = create_app(service)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=math.ceil(service.settings.time_limit_s) + _STOP_MARGIN_S,
    )
    server = uvicorn.Server(config)

    def announce() -> None:
        reason = None
        while not server.should_exit:
            try:
                if server.started:
                    app.state.readiness.require()
                    gc.freeze()  # or each full collection stops all requests to scan the libraries
                    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
                    on_ready()
                    return
            except UnavailableError as error:
                if str(error) != reason:
                    on_waiting(reason := str(error))
            time.sleep(_POLL_S)

    # Uvicorn raises the signal again once it has stopped; the default would skip all clean-up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    threading.Thread(target=announce, name="announce", daemon=True).start()
    server.run([listener])
