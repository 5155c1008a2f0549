"""Searches that turn a captioner's steps into captions, and the vote among drawn ones."""
