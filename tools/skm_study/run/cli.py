"""The `skm` command. It checks a request before importing anything slow."""

import argparse
import csv
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from skm_study import StudyError, Unfinished, folders, parameters, sources
from skm_study.folders import Folder
from skm_study.run import advice
from skm_study.run.plan import Plan, drawing_plan, make_plan
from skm_study.sources import Source


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = _parser().parse_args(argv)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        _dispatch(arguments)
    except (StudyError, OSError) as error:
        print(error, file=sys.stderr)
        if isinstance(error, Unfinished):
            print(f"To finish the run: {advice.to_finish(arguments, argv)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"\n{str(interrupt) or 'Interrupted.'}", file=sys.stderr)
        if "resume" in arguments:
            print(f"To finish the run: {advice.to_finish(arguments, argv)}", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skm", description='Run the replication study of "Smooth Kernel Machines".'
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="command")

    def add(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    reproduce = add("reproduce", "run the study; with any change, into a folder under runs/")
    large = add("reproduce-large", "run the section on large images, which reproduce leaves out")
    figures = add("figures", "make the figures, verdicts and pages again, without training")
    section = add("section", "run one section, into a folder under runs/")
    analyze = add("analyze", "compare the SKM with other models on your own table")
    predict = add("predict", "predict new rows with the model that analyze kept")
    verify = add("verify", "rerun aside, and fail if the published claims do not hold")
    other_seeds = add("other-seeds", "run from other base seeds, and record which verdicts held")
    add("sections", "list the sections and their parameters")
    site = add("site", "build the HTML pages from the rendered notebooks, without training")
    add("docs", "rewrite the numbers in the README and the docs from results/")

    section.add_argument("only", metavar="N", help="its number, such as 07")
    analyze.set_defaults(only=sources.YOUR_TABLE, data_dir=None)
    analyze.add_argument("csv", metavar="CSV", help="the file")
    analyze.add_argument("target", metavar="TARGET", help="the column to predict")
    analyze.add_argument("--task", help="classification or regression (default: inferred)")
    analyze.add_argument("--drop", type=_names, metavar="A,B", help="columns to leave out")
    analyze.add_argument("--group", metavar="COLUMN", help="its equal rows stay in one fold")
    predict.add_argument("run", metavar="RUN", help="the folder that analyze wrote")
    predict.add_argument("csv", metavar="FILE", help="the new rows")
    predict.add_argument("--out", type=Path, metavar="CSV", help="default: in RUN/predictions/")
    predict.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="as in skip_bad_rows=True"
    )
    large.set_defaults(only=sources.LARGE)
    other_seeds.add_argument("seeds", nargs="+", metavar="SEED")
    figures.add_argument(
        "--refactored", action="store_true", help="keep the tables, though the library has changed"
    )
    figures.add_argument("--jobs", type=_jobs, help="1 draws one page at a time")
    for command in (site, figures):
        command.add_argument("--out", type=Path, metavar="DIR", help="the folder of a rerun")
    for command in (figures, verify, other_seeds):  # only to refuse them in words
        command.add_argument("--set", dest="refused", help=argparse.SUPPRESS)
    figures.add_argument("--seed", dest="refused", help=argparse.SUPPRESS)
    for command in (reproduce, figures, verify, other_seeds):
        command.add_argument("--only", metavar="N", help="just these sections, as in 07,17")
    for command in (reproduce, large, section, analyze, verify):
        command.add_argument("--seed", help="the base seed")
        command.add_argument("--out", type=Path, metavar="DIR", help="where to write")
    for command in (reproduce, large, section, verify):
        command.add_argument(
            "--data-dir", type=Path, metavar="DIR", help="holds the downloads (default: a cache)"
        )
    for command in (reproduce, large, section, analyze):
        command.add_argument(
            "--quick", action="store_true", help="toy size, too small for verdicts"
        )
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help='parameters, as in "n_train=300 widths=[5,50]"',
        )
    for command in (reproduce, large, section, analyze, verify, other_seeds):
        command.add_argument("--jobs", type=_jobs, help="worker processes (default: all cores)")
        command.add_argument(
            "--scheduler", metavar="tcp://HOST:PORT", help="run the seeds on this Dask cluster"
        )
        command.add_argument(
            "--resume",
            action="store_true",
            help="keep each section and table that came from the same code, settings and lock",
        )
    return parser


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, but got {text!r}")
    return int(text)


def _names(text: str) -> list[str]:
    """Separated by commas. A name that holds a comma goes in double quotes."""
    return next(csv.reader([text], skipinitialspace=True))


def _dispatch(arguments: argparse.Namespace) -> None:
    if arguments.command == "sections":
        print("\n\n".join(map(_describe, sources.all_sources())))
        return
    if arguments.command == "predict":
        _predict(arguments)
        return
    redraws_published = arguments.command == "figures" and not arguments.out
    edits = redraws_published or arguments.command in ("docs", "other-seeds")
    if edits and not folders.in_checkout():
        raise StudyError(f"`skm {arguments.command}` edits the project, so it needs a checkout.")
    if vars(arguments).get("refused"):
        raise StudyError(
            f"`{arguments.command}` keeps to the settings of the run that it starts from. To try "
            'others, use `reproduce` or `section`, as in make section N=07 SET="n_train=300".'
        )
    sources.check_numbers_differ()
    plans = _plans(arguments)
    trains = bool(plans) and not plans[0].only_draws
    if trains and arguments.scheduler:
        from skm_study.run import cluster

        cluster.check(arguments.scheduler)
    if trains and arguments.only is None and sources.usual_sources() != sources.all_sources():
        print(
            f"Section {sources.LARGE} is left out, and its published outputs stay as they are. "
            f"`{'make' if folders.in_checkout() else 'skm'} reproduce-large` runs it."
        )
    # jsonschema would spend two seconds on this optional grammar, which no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from skm_study.run import commands

    match arguments.command:
        case "reproduce" | "reproduce-large" | "section":
            commands.reproduce(*plans)
        case "figures":
            commands.figures(*plans)
        case "analyze":
            commands.analyze(*plans)
        case "verify":
            commands.verify(*plans)
        case "other-seeds":
            commands.other_seeds(plans)
        case "site":
            out = arguments.out
            commands.build_site(Folder(out.resolve()) if out else folders.published())
        case "docs":
            commands.refresh_documents()


def _predict(arguments: argparse.Namespace) -> None:
    if not (arguments.run and arguments.csv):
        raise StudyError("Name a run and a file, as in RUN=runs/analyze-plants CSV=new.csv.")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused here, and it announces itself
    from skm_study.run import predicting

    run, path = (Path(name).expanduser().resolve() for name in (arguments.run, arguments.csv))
    out = arguments.out and arguments.out.expanduser().resolve()
    predicting.predict(Folder(run), path, out, arguments.set)


def _plans(arguments: argparse.Namespace) -> list[Plan]:
    if arguments.command in ("site", "docs"):
        return []
    chosen = sources.usual_sources()
    reproduces = arguments.command in ("reproduce", "reproduce-large")
    if arguments.only is not None:
        numbers = {sources.find(name.strip()).number for name in arguments.only.split(",")}
        if reproduces:  # the summary must follow the new results
            numbers.add(sources.SUMMARY)
        chosen = [source for source in sources.all_sources() if source.number in numbers]
    if arguments.command == "figures":
        only = None if arguments.only is None else chosen
        return [drawing_plan(only, arguments.out, arguments.jobs, refactored=arguments.refactored)]
    how = {"jobs": arguments.jobs, "scheduler": arguments.scheduler, "resume": arguments.resume}
    if arguments.command == "other-seeds":
        return [make_plan(chosen, seed=seed, **how) for seed in arguments.seeds]
    shared = {"seed": arguments.seed, "data_dir": arguments.data_dir, **how}
    if arguments.command == "verify":
        return [make_plan(chosen, out=arguments.out or folders.runs() / "verify", **shared)]
    changes = {"assignments": arguments.set, "quick": arguments.quick, "out": arguments.out}
    if arguments.command == "analyze":
        if not (arguments.csv and arguments.target):
            raise StudyError("Name a file and a column, as in CSV=plants.csv TARGET=species.")
        names = ("csv", "target", "task", "drop", "group")
        changes["values"] = {name: vars(arguments)[name] for name in names if vars(arguments)[name]}
    return [make_plan(chosen, may_publish=reproduces, **changes, **shared)]


def _describe(source: Source) -> str:
    lines = [f"{source.number}  {source.title}"]
    for name, default in source.defaults.items():
        entry = parameters.known().get(name, {})
        bounds = f" ({entry['least']:,} to {entry['most']:,})" if "least" in entry else ""
        bounds += f" ({', '.join(entry['choices'])})" if name == "kernel" else ""
        assignment = parameters.as_text({name: default})
        lines.append(f"    {assignment:<34} {source.meanings[name]}{bounds}")
    return "\n".join(lines)
