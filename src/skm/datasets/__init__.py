"""The tables and images of the study, and the lecture's toy problem."""
