"""Each file format, in and out, on the command line and over HTTP."""

from bench.common import timed
from bench.missions import upload, wait_for
from bench.paths.figures import against_peer
from bench.peers.command import READERS

FEW = 10


def measure(subject):
    """The peer is a script. Its start-up is taken off where it is set against a running service."""
    many, start_s = (
        len(subject.feeds),
        subject.run_peer(subject.feed_file(1), subject.folder / "x.csv"),
    )
    with subject.service() as client:
        wait_for(client, upload(client, subject.feed_file(FEW), subject.unit))
        for suffix in READERS if subject.site.stack.is_quadratic else [".csv", ".xlsx"]:
            results = subject.folder / f"results{suffix}"
            for size, count in (("few", FEW), ("many", many)):
                feeds = subject.feed_file(count, suffix)
                peer_s = subject.run_peer(feeds, results)
                results.unlink()
                seconds, _ = subject.run("optimize", feeds, "--unit", subject.unit, "-o", results)
                yield f"`{suffix[1:]}`, {size}, command line", against_peer(seconds, peer_s)
            seconds = timed(_over_http, client, feeds, subject.unit)[1]
            yield f"`{suffix[1:]}`, many, HTTP", against_peer(seconds, peer_s - start_s)


def _over_http(client, feeds, unit):
    wait_for(client, place := upload(client, feeds, unit))
    wanted = {"json": "jsonl"}.get(feeds.suffix[1:], feeds.suffix[1:])  # `json` comes in pages
    client.get(f"{place}/results", params={"format": wanted}).raise_for_status()
