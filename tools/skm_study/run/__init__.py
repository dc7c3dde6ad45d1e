"""What runs the notebooks: the `skm` command, its plans, papermill and the workers."""
