"""The models that only the study needs, as rivals on tables and images."""
