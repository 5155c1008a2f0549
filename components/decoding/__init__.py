"""Searches that turn a captioner's steps into captions."""
