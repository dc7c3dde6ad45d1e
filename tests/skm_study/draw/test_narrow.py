"""A figure laid out for a phone says what the wide one does."""

import pytest

from skm_study.draw import narrow, plots


@pytest.fixture
def for_a_phone(tmp_path):
    plots.use_style()
    return lambda figure: narrow.save(figure, tmp_path / "figure.png")


def test_planes_with_their_own_scales_keep_their_labels_and_ticks(for_a_phone):
    figure, axes = plots.panels(2, 2, height=5.6)
    for reach, ax in enumerate(axes.flat, 1):
        ax.plot([0, reach], [0, reach])
        ax.set(aspect="equal", xlabel=f"First {reach}", ylabel=f"Second {reach}")
    for_a_phone(figure)
    for reach, ax in enumerate(axes.flat, 1):
        assert (ax.get_xlabel(), ax.get_ylabel()) == (f"First {reach}", f"Second {reach}")
        assert ax.get_xticklabels()
        assert ax.get_yticklabels()


def test_planes_on_one_scale_go_two_to_a_row_under_their_own_labels(for_a_phone):
    figure, axes = plots.panels(4)
    for ax in axes:
        plots.plane(ax)
        ax.set(xlabel="Width", ylabel="Height")
    for_a_phone(figure)
    assert [ax.get_xlabel() for ax in axes] == ["", "", "Width", "Width"]
    assert [ax.get_ylabel() for ax in axes] == ["Height", "", "Height", ""]
