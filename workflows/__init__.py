"""What users run. `commands` has a module for each, and the other folders hold their parts."""
