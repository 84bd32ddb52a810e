"""The REST interface: each route parses, calls one use case, and renders."""
