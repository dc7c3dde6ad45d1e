"""What is written from the results: the site, and the numbers in the README and the docs."""
