"""A notebook writes its links as from notebooks/. A copy that lies elsewhere needs others."""

import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

from skm_study.project import folders
from skm_study.project.folders import Folder

LINK = re.compile(r"(?<=\]\()(\.\./[\w./-]+|\d\d_\w+\.ipynb)(?=[#)])")


def rebased(markdown: str, here: Path, run: Folder, numbers: Collection[str]) -> str:
    """For a reader in the folder `here`. The run has these sections, and the project the rest."""

    def target(link: str) -> Path:
        name = posixpath.normpath(f"notebooks/{link}")
        is_own = Path(name).name[:2] in numbers
        if not name.endswith(".ipynb"):
            return run.root / name if is_own else folders.from_project(name)
        page = (run if is_own else folders.published()).rendered / link
        return page if is_own or page.exists() else folders.from_project(name)

    return LINK.sub(lambda link: quote(os.path.relpath(target(link[0]), here)), markdown)
