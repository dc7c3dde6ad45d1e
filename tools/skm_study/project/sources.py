"""The source notebooks, read without running them."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from skm_study.project import StudyError, folders, parameters
from skm_study.project.guesses import Guesses
from skm_study.project.parameters import Parameters

SUMMARY = "00"
OF_THE_POST = tuple(f"{number:02}" for number in range(1, 10))
OF_THE_LECTURE = ("10", "11")
LARGE = "15"  # slow, and needs downloads, so it runs only when asked for
YOUR_TABLE = "16"


@dataclass(frozen=True)
class Source:
    """Its file is read on first use, so that a fault in a draft stops no other section."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def number(self) -> str:
        return self.name[:2]

    @cached_property
    def cells(self) -> list[dict[str, Any]]:
        return folders.read_json(self.path, {})["cells"]

    @property
    def code(self) -> list[str]:
        """Its code cells, but for the parameters."""
        cells = [x for x in self.cells if x["cell_type"] == "code" and not _has_parameters(x)]
        return ["".join(cell["source"]) for cell in cells]

    @property
    def title(self) -> str:
        return self._opening[0].lstrip("# ")

    @property
    def question(self) -> str:
        return self._opening[1].strip("*")

    @cached_property
    def defaults(self) -> Parameters:
        return {name: value for name, value, _ in self._parameters()}

    @cached_property
    def meanings(self) -> dict[str, str]:
        """From the comment after each parameter."""
        return {name: comment or name for name, _, comment in self._parameters()}

    def settings(self, wanted: Mapping[str, object]) -> Parameters:
        """All of its parameters, checked, with the wanted values where it has those names."""
        values = {name: parameters.plain(wanted.get(name, x)) for name, x in self.defaults.items()}
        for name, value in values.items():
            if repr(value) != repr(self.defaults[name]):
                parameters.check(self.number, name, value, self.defaults[name])
        Guesses.of(values)  # which checks that they fit together
        return {"seed": 0} | values

    def changes(self, values: Parameters) -> Parameters:
        return {
            name: value for name, value in values.items() if value != self.defaults.get(name, value)
        }

    @property
    def _opening(self) -> list[str]:
        """A notebook opens with its title, and then its question in bold."""
        return [*"".join(self.cells[0]["source"]).split("\n\n"), ""]

    def _parameters(self) -> Iterator[tuple[str, Any, str]]:
        """papermill's own reader misses some lines, and a derived value would go stale."""
        tagged = list(filter(_has_parameters, self.cells))
        if len(tagged) != 1:
            raise StudyError(
                f"{self.path.name} needs one cell tagged `parameters`: {len(tagged)} are."
            )
        code = "".join(tagged[0]["source"])
        try:
            for line in ast.parse(code).body:
                match line:
                    case ast.Assign([ast.Name(name)], value, end_lineno=int(last)):
                        comment = code.splitlines()[last - 1].partition("  # ")[2]
                        yield name, ast.literal_eval(value), comment
                    case _:
                        raise ValueError(ast.unparse(line))
        except (SyntaxError, ValueError) as error:
            raise StudyError(
                f"{self.path.name}: each parameter must be a name = a literal value ({error})."
            ) from None


def _has_parameters(cell: dict[str, Any]) -> bool:
    return "parameters" in cell["metadata"].get("tags", [])


def all_sources() -> list[Source]:
    """A copy comes after its original."""
    paths = (folders.published().root / "notebooks").glob("[0-9][0-9]_*.ipynb")
    return [Source(path) for path in sorted(paths, key=lambda path: path.stem)]


def check_numbers_differ() -> None:
    """A section's outputs go by its number, so two notebooks would overwrite each other's."""
    for first, second in pairwise(all_sources()):
        if first.number == second.number:
            raise StudyError(
                f"{first.path.name} and {second.path.name} are both section {first.number}. "
                "Give one another number, or move it out of notebooks/."
            )


def usual_sources() -> list[Source]:
    """The sections that a run of the whole study takes in."""
    return [source for source in all_sources() if source.number != LARGE]


def find(wanted: str) -> Source:
    """The section that "7", "07" or "07_skm_implementation" names."""
    sources = all_sources()
    for source in sources:
        if wanted and (
            wanted.zfill(2) == source.number or wanted in (source.name, source.path.name)
        ):
            return source
    choices = "".join(f"\n  {source.number}  {source.title}" for source in sources)
    problem = f"There is no section {wanted!r}" if wanted else "Name a section, as in N=07"
    raise StudyError(f"{problem}. Choose from:{choices}")
