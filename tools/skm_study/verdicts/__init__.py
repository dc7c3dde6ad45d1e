"""From an estimate to a verdict and its words. The rules are in the two TOML files."""
