"""Running an experiment over seeds, and knowing when its stored table is still good."""
