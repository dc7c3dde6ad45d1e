"""The models that only the study needs, as rivals on the ring, on tables and on images."""
