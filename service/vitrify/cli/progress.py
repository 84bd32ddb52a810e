"""Running a job in the terminal."""

import sys

from vitrify.jobs.foreground import run_job
from vitrify.jobs.queue import Order
from vitrify.store.jobs import Job, Progress
from vitrify.usecases.service import Service


def run_with_bar(service: Service, order: Order, unit: str = "step") -> Job:
    """As `run_job`, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        return run_job(service, order)

    from tqdm import tqdm

    with tqdm(total=order.total, unit=unit, leave=False, miniters=0) as bar:

        def show(progress: Progress) -> None:
            bar.total = progress.total
            bar.set_description(progress.stage, refresh=False)
            bar.update(progress.done - bar.n)

        return run_job(service, order, show)
