"""Everything that is kept, in SQLite or PostgreSQL. Functions take an open connection."""
