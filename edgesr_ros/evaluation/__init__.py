"""Scores, peers, benchmark suites and their reports."""
