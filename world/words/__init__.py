"""Putting events and views into words, and keeping what others wrote as text."""
