"""Annotation files and videos, read into one clip table."""
