"""Starting and cancelling batches."""

from collections.abc import Iterator
from contextlib import contextmanager

from vitrify.jobs import queue
from vitrify.jobs.queue import Order
from vitrify.store import batches
from vitrify.store.jobs import Job
from vitrify.store.keys import ApiKey
from vitrify.usecases.batch_intake import FeedFile, staged_batch
from vitrify.usecases.batches import KIND_NAME, Batch, get_batch
from vitrify.usecases.idempotency import Once
from vitrify.usecases.service import Service


@contextmanager
def batch_order(service: Service, file: FeedFile) -> Iterator[Order]:
    """Submit or run the order within the block."""
    with staged_batch(service, file) as (batch_id, request):
        yield Order(KIND_NAME, request, total=request.feeds, id=batch_id)


def submit_batch(
    service: Service, file: FeedFile, caller: ApiKey, idempotency_key: str | None
) -> Once[Job]:
    if idempotency_key is None:  # a retry must find its batch even when the queue is full
        with service.database.read() as connection:
            queue.require_room(service, connection)
    with batch_order(service, file) as order:
        return queue.submit(service, order, caller, idempotency_key)


def cancel_batch(service: Service, batch_id: str) -> Batch:
    get_batch(service, batch_id)
    queue.cancel_job(service, batch_id)
    with service.database.write() as connection:
        batches.drop_unneeded_input(connection)
    return get_batch(service, batch_id)
