"""From the names that users give to recipes, feature sets, datasets and model folders."""
