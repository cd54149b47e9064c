"""Threads, devices and sparse products."""
