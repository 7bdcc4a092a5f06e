"""Checking a run or a scenario: review, replay and conformance."""
