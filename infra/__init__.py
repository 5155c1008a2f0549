"""Where things run and are kept. Knows no particular model."""
