"""Temp folders that do not pile up, however their owners die."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SUFFIX = ".scratch"


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    """Locked while in use, which also keeps systemd's cleaner of old temp folders away."""
    draft = Path(tempfile.mkdtemp(prefix=f"vitrify-{purpose}-"))
    with ExitStack() as stack:
        with suppress(OSError):  # a file system with no locks refuses `clear_abandoned` too
            stack.enter_context(_locked(draft, fcntl.LOCK_SH))
        folder = draft.rename(draft.with_suffix(_SUFFIX))  # so none is seen before it is locked
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def clear_abandoned() -> None:
    """Remove this user's scratch folders whose processes have ended."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"vitrify-*{_SUFFIX}"):
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if folder.stat().st_uid == os.geteuid():
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
