"""The review page, its HTTP API and the SQLite store behind them."""
