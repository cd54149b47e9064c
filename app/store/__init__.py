"""Graphs, jobs and results in SQLite or Postgres. A function that is handed a transaction never commits."""
