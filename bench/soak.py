"""64 clients at once for ten minutes."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from bench.common import arguments, begin_table, report, running_service
from bench.load import describe, load

CLIENTS = 64
PROMPT_S = 5
RETRY_AFTER_S = 1
MOST_GROWTH = {"memory in MB": 30, "open files": 16, "entries in TMPDIR": 4}


def footprint(service, scratch):
    """Of the service and its workers together."""
    memory_mb, files = 0, 0
    for process in (service, *service.children()):
        with suppress(psutil.Error):
            memory_mb += process.memory_info().rss / 1e6
            files += process.num_fds()
    return memory_mb, files, len(list(scratch.iterdir()))


def main():
    options = arguments(__doc__)
    duration_s, samples = 20 if options.quick else 600, []
    with tempfile.TemporaryDirectory() as scratch, running_service(TMPDIR=scratch) as client:
        service = psutil.Process(client.process.pid)
        with load(client, CLIENTS, options.seed, pause_s=RETRY_AFTER_S) as replies:
            for _ in range(40):
                time.sleep(duration_s / 40)
                samples.append(footprint(service, Path(scratch)))

    refused = [reply for reply in replies if reply.status != 200]
    is_met = len(refused) < len(replies) and all(
        reply.is_clear_refusal and reply.took_s < PROMPT_S for reply in refused
    )
    name, target = f"{CLIENTS} clients for {duration_s} s", f"200s, and 503s within {PROMPT_S} s"
    begin_table("soak")
    report(name, describe(replies), target, is_met)
    for (name, most), values in zip(MOST_GROWTH.items(), zip(*samples, strict=True), strict=True):
        early, late = median(values[10:20]), median(values[30:])  # caches fill in the first quarter
        figure = f"{early:.0f} in the second quarter, {late:.0f} in the last"
        report(name, figure, f"at most {most} more", late - early <= most)


if __name__ == "__main__":
    main()
