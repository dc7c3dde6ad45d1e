"""Keeps a worker running, or says why it cannot."""

from concurrent.futures import Future
from typing import Any

from distributed import Nanny, Status

from skm_study.project import StudyError
from skm_study.sweep.workers import WERE_KILLED

MOST_STARTS = 3  # in a row


class PersistentNanny(Nanny):
    """Dask's own gives up in silence if the first start fails, and never if later ones do."""

    def __init__(self, *arguments: Any, trouble: Future[None], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.trouble, self.n_starts = trouble, 0

    async def instantiate(self) -> Status:
        self.n_starts += 1
        if self.n_starts > MOST_STARTS:
            return self._give_up(WERE_KILLED)
        try:
            status = await super().instantiate()
        except Exception as error:
            return self._give_up(f"A worker could not start: {error.__cause__ or error}")
        if status == Status.running:
            self.n_starts = 0
        elif self.status in (Status.init, Status.starting):  # once it runs, Dask tries again
            return await self.instantiate()
        return status

    def _give_up(self, reason: str) -> Status:
        if not self.trouble.done():
            self.trouble.set_exception(StudyError(reason))
        return Status.failed
