"""Captioning uploads over HTTP."""
