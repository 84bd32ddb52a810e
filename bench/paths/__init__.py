"""Everything that a user can call, on the starter plant and on a large one."""
