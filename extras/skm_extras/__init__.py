"""What we added to the post. Its public names are those of `skm`, which loads them from here.

`blend` holds the estimators, `tables` reads a user's file, and `datasets` loads the study's real
data.
"""
