"""The project's own files: the notebooks and their parameters, and the folder that a run writes."""


class StudyError(Exception):
    """A problem for the user to put right. The command prints it without a traceback."""
