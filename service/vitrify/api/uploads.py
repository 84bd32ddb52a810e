"""Uploaded files. `@body_limit` on the route refuses a large one while it is still arriving."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from vitrify.errors import UnavailableError
from vitrify.pool.scratch import scratch_folder


@contextmanager
def spooled(content: IO[bytes]) -> Iterator[Path]:
    """An `UploadFile.file` as a file that a worker can open, for the block. This blocks."""
    with scratch_folder("upload") as folder:
        path = folder / "upload"
        try:
            content.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(content, copy, 2**20)
        except OSError as error:
            raise UnavailableError(f"the upload cannot be kept: {error.strerror}") from error
        yield path
