"""The figures: their style, the marks that they share, and their versions for a phone."""
