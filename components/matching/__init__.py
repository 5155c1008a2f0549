"""How well a text fits a video, with no references: for search, and for checking captions."""
