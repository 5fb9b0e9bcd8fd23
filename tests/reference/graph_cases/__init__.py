"""The graphs that layer_models.py freezes."""
