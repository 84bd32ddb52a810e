"""The pages that the service shows at `/`: static files, which call the REST API."""
