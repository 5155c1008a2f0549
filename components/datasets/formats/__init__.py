"""One reader for each kind of file. All give tables, and none knows what the columns are for."""
