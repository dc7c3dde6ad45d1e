"""Each section alone, at full size and from another seed. Its page then states that time."""

import sys

from measuring import duration, watched
from storing import store_some

from skm_study.project import folders, sources

NUMBERS = [source.number for source in sources.all_sources() if source.number != sources.SUMMARY]

if __name__ == "__main__":
    # The large section needs downloads, so it is timed only if it is named.
    for number in sys.argv[1:] or [each for each in NUMBERS if each != sources.LARGE]:
        usage = watched(["make", "section", f"N={number}", "SEED=1"], cwd=folders.published().root)
        store_some("section_times", {"Section": number, "Time": duration(usage.seconds)}, NUMBERS)
