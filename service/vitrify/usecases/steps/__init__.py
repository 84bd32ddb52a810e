"""A batch in the vessel is one record: its recipe, corrections and verifications are its steps."""
