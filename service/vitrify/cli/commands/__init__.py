"""One file a command, named after it and holding `command`.

`--help` loads them all, so each imports only click at its top, and the rest when it runs.
"""
