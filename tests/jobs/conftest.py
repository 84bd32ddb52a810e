import csv
import io
import time

import pytest

from models import simulation


@pytest.fixture
def until():
    """Waits for a function to return something true, and returns that."""

    def until(function, within_s=120):
        deadline = time.monotonic() + within_s
        while not (value := function()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return value

    return until


@pytest.fixture
def table():
    """A CSV file of distinct feeds in mol/L, with the ids f0, f1, ..."""

    def table(count):
        feeds, text = simulation.draw_feeds(count, 11), io.StringIO()
        rows = ([f"f{row}", *feed.values()] for row, feed in enumerate(feeds))
        csv.writer(text).writerows([["id", *feeds[0]], *rows])
        return text.getvalue().encode()

    return table


@pytest.fixture
def order(service, table, tmp_path):
    """Queues a batch of so many feeds in `service`, and returns its id."""
    from vitrify.jobs.batches import batch_order
    from vitrify.jobs.queue import submit
    from vitrify.usecases.batch_intake import FeedFile
    from vitrify.usecases.mappings import AskedMapping

    def order(count):
        (path := tmp_path / "feeds.csv").write_bytes(table(count))
        with batch_order(service, FeedFile(path, path.name, AskedMapping(unit="mol/L"), {})) as own:
            return submit(service, own, None).answer.id

    return order
