"""A trained model with its recipe, and the folder that it is stored in."""
