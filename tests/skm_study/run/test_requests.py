"""What the command makes of a request, before anything runs."""

import os
import subprocess
import sys

import pytest
from projects import write_notebook

from skm_study.project import folders, parameters, sources
from skm_study.run import commands, runner
from skm_study.run.cli import main


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["section", "07", "--set", "n_trian=50"], "Did you mean n_train? Choose from: seed,"),
        (["section", "04", "--set", "widths=[5]"], "no parameter widths"),
        (["reproduce", "--seed", "abc"], "seed must be a whole number from 0 to"),
        (["reproduce", "--seed", "-1"], "but got -1"),
        (["reproduce", "--seed", "1", "--set", "seed=2"], "seed is set twice"),
        (["section", "99"], "07  SKM implementation"),
        (["section", ""], "Name a section"),
        (["verify", "--only", "99"], "no section '99'"),
        (["section", "5", "--set", "widths=5"], "a list of whole numbers"),
        (["section", "5", "--set", "widths='[5]'"], "but got '[5]'"),
        (["section", "5", "--set", "widths=[5, 0]"], "but got [5, 0]"),
        (["section", "5", "--set", "epochs=[5]"], "epochs must be a whole number"),
        (["section", "5", "--set", "epochs=2.5"], "but got 2.5"),
        (["section", "5", "--set", "epochs=True"], "but got True"),
        (["section", "5", "--set", "epochs"], "Expected name=value"),
        (["section", "5", "--set", "widths={[1]}"], "but got '{[1]}'"),
        (["analyze", "t.csv", "y", "--drop=a", "--set=drop=['b']"], "drop is set twice"),
        (["figures", "--out", "nowhere"], "nowhere holds no run"),
        (["section", "8", "--set", "kernel=cauchy"], "one of 'gaussian', 'laplace'"),
        (["section", "8", "--set", "inner=2"], "inner must be less than outer"),
        (["section", "8", "--set", "inner=1.49"], "each class needs at least 5%"),
        (["reproduce", "--out", str(folders.published().root)], "holds the published outputs"),
        (["section", "03", "--data-dir", __file__], "test_requests.py is not a folder"),
    ],
)
def test_a_bad_request_is_refused(argv, message, capsys):
    assert main(argv) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("argv", [["verify", "--set=epochs=5"], ["figures", "--seed=5"]])
def test_a_command_that_starts_from_a_run_takes_no_other_settings(argv, capsys):
    with pytest.raises(SystemExit):
        main(argv)
    assert f"unrecognized arguments: {argv[1]}" in capsys.readouterr().err


def test_a_refusal_imports_nothing_slow():
    code = (
        "import sys; from skm_study.run.cli import main; main(['section', '99']); "
        "print(sorted({'sklearn', 'tensorflow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("mine", ["site/mine.html", "results/claims.json", "figures/03_dots.png"])
def test_a_folder_with_other_peoples_files_is_refused(tmp_path, capsys, mine):
    folders.write_text(tmp_path / mine, "mine")
    assert main(["section", "03", "--out", str(tmp_path)]) == 1
    assert "files that no run of the study made" in capsys.readouterr().err
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / mine]


def test_assignments_are_read_as_literals():
    values = parameters.parse(["n_train=300, widths=[5, 50] jitter = 1e-5", "seed=2"])
    assert values == {"n_train": 300, "widths": [5, 50], "jitter": 1e-5, "seed": 2}
    assert parameters.parse([parameters.as_text(values)]) == values


@pytest.mark.parametrize("text", ["a b=c", "it's, x = 1", "both ' and \" y=2", "back\\ z=3"])
def test_nothing_is_split_inside_quotes(text):
    values = {"text": [text, "d"], "target": text, "seed": 1}
    assert parameters.parse([parameters.as_text(values)]) == values


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("other-seeds", "skm_study other-seeds 1 2 3"),
        ("other-seeds SEEDS=4", "skm_study other-seeds 4"),
        ("other-seeds SEEDS=4 N=07,17", 'skm_study other-seeds --only="$N" 4'),
        ("figures N=07 REFACTORED=1", 'skm_study figures --only="$N" --refactored'),
        ("reproduce RESUME=1", "skm_study reproduce --resume"),
        ("reproduce RESUME=0", "skm_study reproduce"),
    ],
)
def test_make_passes_its_options_on(words, command):
    clean = {"PATH": os.environ["PATH"]}  # nothing from a make that runs these tests
    make = ["make", "--dry-run", "-C", folders.published().root, "-s", *words.split()]
    recipe = subprocess.check_output(make, env=clean, text=True).splitlines()[-1]
    assert " ".join(recipe.split()).endswith(command)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("reproduce seed=3", "seed. Did you mean SEED?"),
        ("reproduce SEEDS=3", "SEEDS. Did you mean SEED?"),
        ("other-seeds SEED=7", "SEED. Did you mean SEEDS?"),
        ("section N=04 n_features=20", 'n_features. Did you mean SET="n_features=20"?'),
        ("figures SEED=3", "SEED. It takes N OUT"),
    ],
)
def test_make_refuses_a_variable_that_its_target_does_not_use(words, advice):
    make = ["make", "--dry-run", "-C", folders.published().root, "-s", *words.split()]
    run = subprocess.run(make, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (2, "")
    assert f"does not take {advice}" in run.stderr


@pytest.fixture
def plans(tmp_path, monkeypatch):
    """What would be run, in a project that has the large section."""
    (tmp_path / "notebooks").mkdir()
    for name in ("00_summary", "03_small", "04_small", "15_large"):
        write_notebook(tmp_path / "notebooks" / f"{name}.ipynb", "")
    monkeypatch.setenv("SKM_PROJECT", str(tmp_path))
    monkeypatch.delenv("SKM_DATA_DIR", raising=False)
    monkeypatch.chdir(tmp_path)
    plans = []

    def note(plan):
        plans.append(plan)
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "run", note)
    monkeypatch.setattr(commands, "_edits", lambda *_: [])
    return plans


@pytest.mark.parametrize(
    ("request_", "numbers", "folder"),
    [
        ("reproduce", "00 03 04", "."),
        ("reproduce --seed 7", "00 03 04", "runs/seed-7"),
        ("reproduce --seed 0", "00 03 04", "runs/seed-0"),
        ("reproduce --quick", "00 03 04", "runs/quick"),
        ("verify", "00 03 04", "runs/verify"),
        ("other-seeds 1", "00 03 04", "runs/seed-1"),
        ("reproduce --only 03 --quick", "00 03", "runs/quick-03"),
        ("reproduce --only 15", "00 15", "."),
        ("reproduce --only 15,3", "00 03 15", "."),
        ("other-seeds 1 --only 03", "03", "runs/03-seed-1"),
        ("reproduce-large", "00 15", "."),
        ("reproduce-large --quick", "00 15", "runs/quick-15"),
        ("reproduce-large --seed 7 --set n_seeds=3", "00 15", "runs/15-seed-7-n_seeds-3"),
        ("reproduce-large --out there", "00 15", "there"),
        ("section 15", "15", "runs/15-seed-0"),
        ("verify --only 15", "15", "runs/verify"),
    ],
)
def test_the_large_section_must_be_named(plans, capsys, request_, numbers, folder):
    assert main(request_.split()) == 130
    (plan,) = plans
    assert plan.numbers == numbers.split()
    assert folders.shown(plan.out.root) == folder
    assert ("Section 15 is left out" in capsys.readouterr().out) == (numbers == "00 03 04")


def test_a_copy_of_a_notebook_is_refused_by_name(plans, tmp_path, capsys):
    write_notebook(tmp_path / "notebooks" / "03_small-Copy1.ipynb", "")
    assert main(["reproduce", "--only", "03"]) == 1
    assert "03_small.ipynb and 03_small-Copy1.ipynb are both" in capsys.readouterr().err
    assert plans == []


def test_a_draft_may_have_its_own_parameters_and_its_faults_stop_no_other(plans, tmp_path, capsys):
    draft = tmp_path / "notebooks" / "18_mine.ipynb"
    write_notebook(draft, "")
    draft.write_text(draft.read_text().replace("jitter", "noise"))
    assert main(["section", "18", "--set", "noise=1"]) == 130
    assert [settings["noise"] for settings in plans[0].steps.values()] == [1]
    assert main(["section", "18", "--set", "noise=much"]) == 1
    draft.write_text(draft.read_text().replace("0.1", "n_seeds / 2"))
    assert main(["section", "03"]) == 130
    assert main(["section", "18"]) == 1
    assert "18_mine.ipynb: each parameter must be" in capsys.readouterr().err


def test_a_new_section_is_not_held_to_the_range_of_another(plans, tmp_path):
    draft = tmp_path / "notebooks" / "18_mine.ipynb"
    write_notebook(draft, "")
    draft.write_text(draft.read_text().replace("jitter = 0.1", "n_classes = 3"))
    assert main(["section", "18", "--set", "n_classes=4"]) == 130
    assert main(["section", "18", "--quick"]) == 130
    assert [x["n_classes"] for plan in plans for x in plan.steps.values()] == [4, 3]


def test_a_project_may_lack_the_large_section(plans, tmp_path, capsys):
    (tmp_path / "notebooks" / "15_large.ipynb").unlink()
    assert main(["reproduce"]) == 130
    assert main(["reproduce-large"]) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert "There is no section '15'" in output.err


def test_sections_lists_every_parameter_with_its_default(capsys):
    assert main(["sections"]) == 0
    listing = capsys.readouterr().out
    assert "widths=[10,50]" in listing
    for source in sources.all_sources():
        assert all(f"{name}=" in listing for name in parameters.limits(source.number))
