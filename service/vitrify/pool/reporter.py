"""Progress that any process can report, through a small file."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Reporter:
    """Can be pickled, and so passed to a worker and on to that worker's own children."""

    path: Path

    def __call__(self, done: int, total: int | None = None, stage: str | None = None) -> None:
        draft = self.path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        with suppress(OSError):  # progress is not worth failing the work for
            steps = {"done": int(done), "total": None if total is None else int(total)}
            draft.write_text(json.dumps(steps | {"stage": stage}))
            draft.replace(self.path)

    def latest(self) -> dict[str, int | str | None]:
        try:
            return dict(json.loads(self.path.read_text()))
        except (OSError, ValueError):
            return {}
