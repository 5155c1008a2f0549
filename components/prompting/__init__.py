"""Asking a pretrained vision-language model for a caption, here or at an address."""
