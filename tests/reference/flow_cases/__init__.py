"""The models that flow_models.py stores."""
