"""What makes the method fast: the compiled trainer, its batches, and averages in tiles."""
