"""`SKMClassifier` and `SKMRegressor`. Start reading at models.py, and then base.py."""
