"""Worker processes that run solves and background work apart from the service."""
