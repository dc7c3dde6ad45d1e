"""The tables and images of the study."""
