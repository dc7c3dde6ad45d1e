import pytest

from skm_study.project import colophon, folders, sources


@pytest.mark.parametrize(
    ("number", "changes", "command"),
    [
        ("08", {}, "make section N=08 SEED=1"),
        ("08", {"seed": 3, "n_features": 20}, "make section N=08 SET=n_features=20 SEED=4"),
        ("15", {}, "make reproduce-large SEED=1"),
        ("16", {"csv": "a b.csv"}, "make analyze CSV='a b.csv' TARGET=target SEED=1"),
    ],
)
def test_a_page_gives_the_command_for_the_next_seed(number, changes, command):
    source = sources.find(number)
    assert colophon.to_rerun(source, source.settings(changes)).splitlines()[-1].strip() == command


def test_a_time_is_stated_with_its_machine_and_only_for_the_settings_that_were_timed():
    timed = folders.read_json(folders.published().results / "benchmarks/section_times.json", {})
    assert {row["Section"] for row in timed["rows"]} >= set(sources.OF_THE_POST)
    (time,) = [row["Time"] for row in timed["rows"] if row["Section"] == "08"]
    source, stated = sources.find("08"), f"({time} on {timed['hardware'].split(',')[0]}"
    assert stated in colophon.to_rerun(source, source.settings({"seed": 3}))
    assert stated not in colophon.to_rerun(source, source.settings({"epochs": 3}))
