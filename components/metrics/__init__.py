"""Caption metrics, equal to pycocoevalcap's on the same tokens."""
