"""What users run: one short module per command, wiring the rest."""
