"""Questions about an answer: why it is what it is, and how far it can be trusted."""
