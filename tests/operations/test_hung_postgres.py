"""A relay on loopback stands between Vitrify and the tests' PostgreSQL, and can fall silent."""

import os
import select
import socket
import socketserver
import threading
import time
from contextlib import closing, suppress

import pytest
from sqlalchemy import make_url, text

from vitrify.errors import UnavailableError
from vitrify.store.database import Database

pytestmark = pytest.mark.skipif(
    not os.environ.get("VITRIFY_TEST_POSTGRES_URL"), reason="needs PostgreSQL"
)


@pytest.fixture
def relayed(settings):
    url, flowing = make_url(settings.database_location), threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((url.host, url.port or 5432)) as far:
                other = {self.request: far, far: self.request}
                while True:
                    source = select.select(list(other), [], [])[0][0]
                    flowing.wait(60)
                    if not (received := source.recv(65536)):
                        return
                    other[source].sendall(received)

    flowing.set()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05]).start()
        near = url.set(host="127.0.0.1", port=relay.server_address[1])
        with closing(Database(near.render_as_string(hide_password=False))) as database:
            yield database, flowing
            flowing.set()
        relay.shutdown()


def ask(database, statement="SELECT 1"):
    with database.read() as connection:
        return connection.scalar(text(statement))


def test_a_silent_server_is_unavailable_until_it_speaks_again(relayed):
    database, flowing = relayed
    with pytest.raises(UnavailableError), database.write() as connection:
        flowing.clear()
        connection.execute(text("SELECT 1"))
    with pytest.raises(UnavailableError) as refusal:
        ask(database)
    assert "does not answer" in str(refusal.value.__cause__)  # with no new wait
    flowing.set()
    for _ in range(100):
        with suppress(UnavailableError):
            assert ask(database) == 1
            return
        time.sleep(0.1)
    pytest.fail("it did not recover")


def test_a_slow_statement_is_not_taken_for_a_hang(relayed):
    assert ask(relayed[0], "SELECT 7 FROM pg_sleep(3.5)") == 7
