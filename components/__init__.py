"""The science, as plain PyTorch and NumPy. Never imports Ray, MLflow or DeepSpeed."""

VERSION = "0.5.0"
