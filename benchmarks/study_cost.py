"""Time and memory of the main commands, after set-up. It rewrites the published outputs."""

import sys

from measuring import duration, watched
from storing import store_some

from skm_extras.datasets.tables import FOLDER
from skm_study.project import folders

COMMANDS = {
    "`make reproduce`": ["reproduce"],
    "`make figures`": ["figures"],
    "`make figures N=07`": ["figures", "N=07"],
    "`make section N=04 SET=n_seeds=5`": ["section", "N=04", "SET=n_seeds=5"],
    "The same for section 08": ["section", "N=08", "SET=n_seeds=5"],
    "`make analyze` on 5,000 rows of `satimage`": [
        "analyze",
        f"CSV={FOLDER / 'satimage.csv.gz'}",
        "TARGET=target",
    ],
    "`make test`": ["test"],
}

if __name__ == "__main__":
    for name, arguments in COMMANDS.items():
        if arguments[0] in (sys.argv[1:] or arguments):  # targets can be named, to skip the rest
            usage = watched(["make", *arguments], cwd=folders.published().root)
            took, memory = duration(usage.seconds), f"{usage.gigabytes:.1f} GB"
            row = {"Command": name, "Time": took, "Peak memory": memory}
            store_some("study_cost", row, order=list(COMMANDS))
