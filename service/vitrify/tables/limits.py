"""How large a user's file may be."""

from vitrify.errors import TooLargeError

MOST_ROWS = 1_000_000
MOST_BYTES = 512 * 2**20
MOST_COLUMNS = 1000
LONGEST_LINE = 2**20
# The header is looked for, and columns are judged, in this many rows from the top.
SAMPLE_ROWS = 100


def too_many_rows(limit: int = MOST_ROWS) -> TooLargeError:
    return TooLargeError(f"the table has more than {limit:,} rows; split it", "file")


def too_many_bytes() -> TooLargeError:
    return TooLargeError(f"the file is over {MOST_BYTES >> 20} MB unpacked; split it", "file")
