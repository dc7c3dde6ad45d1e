import pytest

from skm_study.project import colophon, sources


@pytest.mark.parametrize(
    ("number", "changes", "command"),
    [
        ("08", {}, "make section N=08 SEED=1"),
        ("08", {"seed": 3, "n_features": 20}, "make section N=08 SET=n_features=20 SEED=4"),
        ("00", {}, "make reproduce SEED=1"),
        ("16", {"csv": "a b.csv"}, "make analyze CSV='a b.csv' TARGET=target SEED=1"),
    ],
)
def test_a_page_gives_the_command_for_the_next_seed(number, changes, command):
    source = sources.find(number)
    assert colophon.to_rerun(source, source.settings(changes)).splitlines()[-1].strip() == command
