"""Starting Ray, sharing out its resources, and running work on Ray Data, Ray Train and Ray Jobs."""
