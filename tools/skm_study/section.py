"""What a notebook calls to run seeds, and to show and store what it finds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from skm_study.draw import narrow, plots
from skm_study.measure import intervals
from skm_study.measure.intervals import FEWEST_SEEDS, Estimate
from skm_study.project import colophon, folders, parameters, sources
from skm_study.project.folders import Folder
from skm_study.project.guesses import Guesses
from skm_study.sweep.sweeps import Experiment, Sweeps
from skm_study.sweep.workers import make_repeatable
from skm_study.verdicts import claims, findings, prose


def per_seed(rows: pd.DataFrame, columns: str, values: str) -> pd.DataFrame:
    """A sweep's rows as a table with one row per seed, and columns in order of appearance."""
    return rows.pivot(index="seed", columns=columns, values=values)[rows[columns].unique()]


def _markdown(text: str) -> dict[str, str]:
    return {"text/markdown": text, "text/plain": prose.plain(text)}


class Section:
    """One notebook's run. It reads the parameters from `namespace` each time that it needs them."""

    def __init__(self, number: str, namespace: Mapping[str, Any]) -> None:
        self._source, self._namespace = sources.find(number), namespace
        self.number = self._source.number
        run = folders.this_run()
        self.out, self.study = Folder(run.out), Folder(run.study)
        self.sweeps = Sweeps(self.number, run)
        self.judged: dict[str, claims.Claim] = {}
        parameters.check_names(parameters.injected(namespace), self._source.defaults)
        make_repeatable()
        plots.use_style()
        if changes := parameters.showable(self._source.changes(self.settings)):
            self.say(f"> **A rerun** with `{parameters.as_text(changes)}`.")
        self._answer = None
        if self.number in findings.written():  # a page opens with what it will have found
            self._answer = display(_markdown("*The answer comes here.*"), raw=True, display_id=True)
        if self._is_toy:
            self.say(
                f"> **Too small for verdicts.** With fewer than {FEWEST_SEEDS} seeds there are no "
                "intervals, and only the exact checks are judged."
            )
        if self.number not in (sources.SUMMARY, sources.YOUR_TABLE):
            self.say(colophon.to_rerun(self._source, self.settings))

    @property
    def settings(self) -> parameters.Parameters:
        return self._source.settings(self._namespace)

    @property
    def guesses(self) -> Guesses:
        return Guesses.of(self.settings)

    def sweep(
        self, experiment: Experiment, runs: int | Sequence[int] | None = None, **grid: Sequence[Any]
    ) -> pd.DataFrame:
        """Call the experiment with each seed, and give all its rows as one table.

        The table is stored as results/<section>_<experiment's name>.csv, which is what
        `make figures` reads in place of training.

        Args:
            experiment: Takes a seed, and returns rows: a list of dicts, or a DataFrame.
            runs: How many seeds, or which ones, counted from 0. By default `n_seeds`.
            grid: Values for the experiment's other arguments. Each combination runs with every
                seed, mostly on one worker, so that its model is compiled once.
        """
        settings = self.settings
        runs = settings["n_seeds"] if runs is None else runs
        chosen = range(runs) if isinstance(runs, int) else runs
        distinct = {name: list(dict.fromkeys(values)) for name, values in grid.items()}
        return self.sweeps.table(experiment, settings["seed"], chosen, distinct)

    def figure(
        self,
        figure: Figure,
        name: str,
        alt: str,
        *,
        data: Sequence[str] | None = None,
        code: Callable[..., Any] | None = None,
        responds: str | None = None,
        scrolls: bool = False,
    ) -> None:
        """Show a figure and store it. `alt` describes it to a reader who cannot see it.

        `data` names its tables, if not the latest, and `code` what drew it, if not the notebook.
        `responds` names a drawing in the site's figures.js, which is given those tables.
        A figure that `scrolls` is too dense for a narrow version, and keeps its width on a phone.
        """
        path = self.out.figures / f"{self.number}_{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Software": None})
        tables = self.sweeps.files[-1:] if data is None else [f"{each}.csv" for each in data]
        about = {"data": tables, "code": code and colophon.place_of(code)}
        about |= {"responds": responds} if responds else {}
        if not (scrolls or self._is_toy):
            small = self.out.narrow_figures / f"{path.stem}_narrow.png"
            about["narrow"] = small.relative_to(self.out.figures).as_posix()
            narrow.save(figure, small)
        plt.close(figure)
        display(Image(path.read_bytes(), alt=alt, metadata=about))

    def say(self, markdown: str) -> None:
        display(_markdown(markdown), raw=True)

    def table(
        self, frame: pd.DataFrame | Mapping[str, Any], title: str = "", digits: int = 3
    ) -> None:
        """Show a table, or columns by name. `title` stands above the names of the rows."""

        def cell(value: object) -> object:
            if not isinstance(value, float):
                return value
            return "" if pd.isna(value) else f"{value:.{digits}f}".replace("-", "−")

        shown = pd.DataFrame(frame)
        header = [str(name) for name in (title, *shown.columns)]
        self.say(prose.table(header, shown.map(cell).itertuples()))

    def ring_table(self, accuracy: pd.DataFrame) -> None:
        """A run either finds the ring or does not, so give that count beside the median."""
        level = self.guesses.failed_below
        learned = (accuracy >= level).sum().astype(str) + " of " + accuracy.count().astype(str)
        columns = {"Median accuracy": accuracy.median(), "Mean": accuracy.mean()}
        self.table(columns | {f"Learned the ring ({level:.2f} or more)": learned})

    def lead(self, first: pd.Series, second: pd.Series) -> Estimate:
        """The mean of first − second, for two models' accuracies on the ring in the same seeds."""
        both = pd.concat([first, second], axis=1).dropna().to_numpy()
        return intervals.lead(both[:, 0], both[:, 1], self.guesses.failed_below)

    def judge(
        self,
        name: str,
        estimate: Estimate,
        *,
        reference_accuracy: float | None = None,
        data: str | None = None,
        first: Estimate | None = None,
        remark: str | None = None,
    ) -> None:
        """Give a claim its verdict. `data` names its experiment, if that is not the latest one.

        For a rule that has been revised, `first` is the statistic of its first version. A `remark`
        gives a figure without which the verdict would mislead, and goes wherever the verdict does.
        """
        claim = claims.judge(name, estimate, reference_accuracy, self.guesses, first)
        file = f"{self.number}_{data}.csv" if data else self.sweeps.files[-1]
        self.judged[name] = claim | {"remark": remark, "data": file}
        self.say(prose.verdict(self.judged[name]))

    def finish(self, **values: float) -> None:
        """Store the verdicts, and end the page. A run that has not come this far has failed.

        The section's answer, at the top of the page, may name these `values`.
        """
        expected = [name for name, rule in claims.rules().items() if rule["section"] == self.number]
        if unmatched := set(expected) ^ set(self.judged):
            raise ValueError(f"section {self.number} and claims.toml differ on {sorted(unmatched)}")
        judged = [self.judged[name] for name in expected]
        claims.store(self.out.claims, [self.number], judged)
        if self._answer:
            answer = findings.text(self.number, judged, self.guesses, values)
            self._answer.update(_markdown(answer), raw=True)
        if judged:
            self.say("## The verdicts")
            self.say(prose.verdict_table(judged, page=lambda _: ""))
        self.say(colophon.text(self._source, self.settings, self.sweeps.code, self.sweeps.files))

    @property
    def _is_toy(self) -> bool:
        changes = self._source.changes(self.settings)
        return changes.get("n_seeds", FEWEST_SEEDS) < FEWEST_SEEDS
