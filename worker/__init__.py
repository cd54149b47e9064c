"""Runs jobs: on Celery, or embedded in the API."""
