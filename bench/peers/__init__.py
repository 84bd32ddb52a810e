"""What anyone could put together from the same libraries, for our timings to be set against."""
