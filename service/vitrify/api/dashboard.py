"""Serving the dashboard's files. They hold no data, so they take no key."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

import vitrify.dashboard

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # A library's folder names its version. Our own files are asked for again, by their ETag.
        caching = "max-age=31536000, immutable" if path.startswith("vendor") else "no-cache"
        response.headers.update({**_HEADERS, "Cache-Control": caching})
        return response


def add_dashboard(app: FastAPI) -> None:
    files = _Files(directory=Path(vitrify.dashboard.__file__).with_name("static"))

    async def show_dashboard(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.add_route("/", show_dashboard, include_in_schema=False)
    app.mount("/dashboard", GZipMiddleware(files, compresslevel=4))
