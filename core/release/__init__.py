"""A release in CWBench format: splitting it, writing it, and checking it."""
