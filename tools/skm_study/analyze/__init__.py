"""`skm analyze` and `skm predict`: a reader's own table, its folds and its predictions."""
