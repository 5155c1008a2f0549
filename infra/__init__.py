"""Where things run and are kept. Knows no particular model."""

import os

# Set before any module here imports the libraries that read them.
NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ.update(NO_TELEMETRY)
