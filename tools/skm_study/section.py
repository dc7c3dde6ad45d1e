"""What a notebook calls to run seeds, and to show and store what it finds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from skm_study.draw import narrow, plots
from skm_study.measure import intervals
from skm_study.measure.intervals import FEWEST_SEEDS, Estimate
from skm_study.project import StudyError, advice, colophon, folders, links, parameters, sources
from skm_study.project.folders import Folder
from skm_study.project.guesses import Guesses
from skm_study.sweep import departures
from skm_study.sweep.sweeps import Experiment, Sweeps
from skm_study.sweep.workers import make_repeatable
from skm_study.verdicts import claims, findings, prose


def per_seed(rows: pd.DataFrame, columns: str, values: str) -> pd.DataFrame:
    """A sweep's rows as a table with one row per seed, and columns in order of appearance."""
    return rows.pivot(index="seed", columns=columns, values=values)[rows[columns].unique()]


class Section:
    """One notebook's run, with the parameters that `namespace` holds now."""

    def __init__(self, number: str, namespace: Mapping[str, Any]) -> None:
        self._source, self._namespace = sources.find(number), namespace
        parameters.check_names(parameters.injected(namespace), self._source.defaults)
        self.number, self.settings = self._source.number, self._source.settings(namespace)
        self.guesses = Guesses.of(self.settings)
        changes = departures.of_settings(self._source, self.settings)
        self._run = folders.this_run(parameters.as_name([self.number], changes) if changes else "")
        self.out, self.study = Folder(self._run.out), Folder(self._run.study)
        self.sweeps = Sweeps(self.number, self._run)
        self._judged: dict[str, claims.Claim] = {}
        self._published: dict[str, claims.Claim] = {}
        self._is_toy = self.settings.get("n_seeds", FEWEST_SEEDS) < FEWEST_SEEDS
        self._is_toy &= "n_seeds" in self._source.changes(self.settings)
        make_repeatable()
        plots.use_style()
        if Folder(self._run.destination) != folders.published():
            self._published = {x["id"]: x for x in claims.stored(folders.published())}
            self._say_how_it_differs(changes)
        self._open_page()

    def sweep(
        self, experiment: Experiment, runs: int | Sequence[int] | None = None, **grid: Sequence[Any]
    ) -> pd.DataFrame:
        """Call the experiment with each seed, and give all its rows as one table.

        The table is stored as results/<section>_<experiment's name>.csv, which is what
        `make figures` and JupyterLab read in place of training.

        Args:
            experiment: Takes a seed, and returns rows: a list of dicts, or a DataFrame.
            runs: How many seeds, or which ones, counted from 0. By default `n_seeds`.
            grid: Values for the experiment's other arguments. Each combination runs with every
                seed, mostly on one worker, so that its model is compiled once.
        """
        self._check_current()
        runs = self.settings["n_seeds"] if runs is None else runs
        chosen = range(runs) if isinstance(runs, int) else runs
        distinct = {name: list(dict.fromkeys(values)) for name, values in grid.items()}
        table, was_read = self.sweeps.table(experiment, self.settings["seed"], chosen, distinct)
        if was_read and self._run.reuse == "lab":
            self.say(
                f"*Read `{self.sweeps.file_of(experiment)}`, which is up to date. To train it, "
                f"change `seed`, or run* `{advice.to_run(self._source, self.settings)}`."
            )
        return table

    def figure(
        self,
        figure: Figure,
        name: str,
        alt: str,
        *data: Experiment | str,
        code: Callable[..., Any] | None = None,
        responds: str | None = None,
        scrolls: bool = False,
    ) -> None:
        """Show a figure and store it. `alt` describes it to a reader who cannot see it.

        `data` is the experiments that it shows, or their tables' names, such as "02_points".
        `code` is what drew it, if not the notebook.
        `responds` names a drawing in the site's figures.js, which is given those tables.
        A figure that `scrolls` is too dense for a narrow version, and keeps its width on a phone.
        """
        tables = [f"{x}.csv" if isinstance(x, str) else self.sweeps.file_of(x) for x in data]
        self._check_current(*tables)
        path = self.out.figures / f"{self.number}_{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Software": None})
        about: dict[str, Any] = {"data": tables, "code": code and colophon.place_of(code)}
        about |= {"responds": responds} if responds else {}
        if not (scrolls or self._is_toy):
            small = self.out.narrow_figures / f"{path.stem}_narrow.png"
            about["narrow"] = small.relative_to(self.out.figures).as_posix()
            narrow.save(figure, small)
        plt.close(figure)
        display(Image(path.read_bytes(), alt=alt, metadata=about))

    def say(self, markdown: str) -> None:
        display(self._markdown(markdown), raw=True)

    def table(
        self, frame: pd.DataFrame | Mapping[str, Any], title: str = "", digits: int = 3
    ) -> None:
        """Show a table, or columns by name. `title` stands above the names of the rows."""

        def cell(value: object) -> object:
            if not isinstance(value, float):
                return value
            return "" if pd.isna(value) else prose.signed(value, digits)

        shown = pd.DataFrame(frame)
        header = [str(name) for name in (title, *shown.columns)]
        self.say(prose.table(header, shown.map(cell).itertuples()))

    def learned(self, accuracy: pd.DataFrame) -> pd.Series:
        """In how many seeds each column's model learned the ring, as in "95 of 100"."""
        counts = (accuracy >= self.guesses.failed_below).sum()
        return counts.astype(str) + " of " + accuracy.count().astype(str)

    def ring_table(self, accuracy: pd.DataFrame) -> None:
        """A run either finds the ring or does not, so give that count beside the median."""
        title = f"Learned the ring ({self.guesses.failed_below:.2f} or more)"
        self.table({"Median accuracy": accuracy.median(), title: self.learned(accuracy)})

    def lead(self, first: pd.Series, second: pd.Series) -> Estimate:
        """The mean of first − second, for two models' accuracies on the ring in the same seeds."""
        both = pd.concat([first, second], axis=1).dropna().to_numpy()
        return intervals.lead(both[:, 0], both[:, 1], self.guesses.failed_below)

    def judge(
        self,
        name: str,
        estimate: Estimate,
        *,
        reference: pd.Series | None = None,
        first: Estimate | None = None,
        remark: str | None = None,
    ) -> None:
        """Give a claim its verdict. Its rule in claims.toml names the experiment behind it.

        A claim that needs a model that has learned takes that model's accuracies as `reference`.
        For a rule that has been revised, `first` is the statistic of its first version. A `remark`
        gives a figure without which the verdict would mislead, and goes wherever the verdict does.
        """
        accuracy = None if reference is None else reference.median()
        claim = claims.judge(name, estimate, accuracy, self.guesses, first)
        self._check_current(claim["data"])
        self._judged[name] = claim | {"remark": remark}
        self.say(prose.verdict(self._judged[name], self._published.get(name)))

    def finish(self, **values: float) -> None:
        """Store the verdicts, and end the page. A run that has not come this far has failed.

        The section's answer, at the top of the page, may name these `values`.
        """
        self._check_current()
        expected = [name for name, rule in claims.rules().items() if rule["section"] == self.number]
        if unmatched := sorted(set(expected) ^ set(self._judged)):
            raise StudyError(
                f"The verdicts of section {self.number} differ from claims.toml in {unmatched}. "
                "Has every cell run since the one that makes the Section?"
            )
        judged = [self._judged[name] for name in expected]
        claims.store(self.out.claims, [self.number], judged)
        if self._answer:
            answer = findings.text(self.number, judged, self.guesses, values)
            self._answer.update(self._markdown(answer), raw=True)
        if self.number != sources.SUMMARY:
            used = [x for name, x in self._namespace.items() if not name.startswith("_")]
            self.say(colophon.text(self._source, self.settings, used, self.sweeps.records))

    def _say_how_it_differs(self, changes: parameters.Parameters) -> None:
        if shown := parameters.showable(changes):
            self.say(f"> **A rerun** with `{parameters.as_text(shown)}`.")
        if departures.has_other_code(self._source):
            self.say("> **The code differs** from that of the published run.")

    def _open_page(self) -> None:
        """A page opens with what it will have found."""
        self._answer = None
        if self.number in findings.written():
            promise = self._markdown("*The answer comes here.*")
            self._answer = display(promise, raw=True, display_id=True)
        if self._is_toy:
            self.say(
                f"> **Too small for verdicts.** With fewer than {FEWEST_SEEDS} seeds there are no "
                "intervals, and only the exact checks are judged."
            )
        if self.number not in (sources.SUMMARY, sources.YOUR_TABLE):
            self.say(colophon.to_rerun(self._source, self.settings))
        if any(rule["section"] == self.number for rule in claims.rules().values()):
            self.say(prose.HOW_TO_READ)

    def _check_current(self, *tables: str) -> None:
        """Cells may run in any order, and leave values from other settings behind."""
        now = self._source.settings(self._namespace)
        if changed := [name for name, value in self.settings.items() if value != now[name]]:
            raise StudyError(f"{changed[0]} has changed since the page was set up. Run all cells.")
        for file in tables:
            if file.startswith(self.number) and file not in self.sweeps.records:
                raise StudyError(f"No sweep has made {file} with these settings. Run its cell.")

    def _markdown(self, text: str) -> dict[str, str]:
        if self._run.is_alone:  # or else the command mends the links, once the page has its place
            text = links.rebased(text, Path.cwd(), self.out, [self.number])
        return {"text/markdown": text, "text/plain": prose.plain(text)}
