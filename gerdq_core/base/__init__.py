"""What every layer is written in: array types, progress, quoting and self-checking settings."""
