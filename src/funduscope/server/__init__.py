"""Ways in: the HTTP API, the pages and the watched folder."""
