"""MLflow: its runs, its dashboard, and its database after a move."""
