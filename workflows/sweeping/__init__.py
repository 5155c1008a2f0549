"""A sweep: its plan, its trials, its progress and its report."""
