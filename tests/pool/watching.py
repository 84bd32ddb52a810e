"""Waiting for processes to come and go."""

import time

import psutil


def eventually(condition, timeout_s=60):
    give_up_at = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.005)
    return value


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def descendant_named(pid, prefix):
    """Wait until the process has a descendant whose name starts so, and return it."""

    def find():
        family = psutil.Process(pid).children(recursive=True)
        try:
            return next((child for child in family if child.name().startswith(prefix)), None)
        except psutil.NoSuchProcess:
            return None

    return eventually(find)
