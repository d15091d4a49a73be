"""The ``qnb`` command. Each subcommand imports what it needs, so that ``--help`` is quick."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from .runs import Run


class _Folder(click.Path):
    """A folder, whose ``~`` is expanded even where the shell leaves it, as in ``--out=~/x``."""

    def convert(self, value: str | os.PathLike[str], *context: Any) -> Any:
        from .. import settings

        folder = settings.expanded(value)
        if str(folder).startswith("~"):  # A plain name, which a notebook must not expand again.
            folder = folder.absolute()
        return super().convert(folder, *context)


FOLDER = _Folder(file_okay=False, path_type=Path)
STAND_IN = " (stand-in)"


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Report bad input and refusals by the system in a line, without a traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qnb")
def main() -> None:
    """Notebooks for quantum machine learning on small real data."""
    for stream in sys.stdout, sys.stderr:  # A console may lack some of a label's letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # jsonschema imports this if it can, which takes over a second. No notebook's format needs it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


@main.command()
@click.argument("notebooks", nargs=-1)
@click.option("--backend", metavar="NAME", help="Where circuits run: ideal, aer, fake_fez, ...")
@click.option("--shots", metavar="N", help="Measurements of each circuit.")
@click.option("-p", "given", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter.")
@click.option(
    "--sweep", "swept", nargs=2, multiple=True, metavar="NAME A,B", help="Run for each value."
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Notebooks at once.  [default: one for each core]",
)
@click.option(
    "--figures",
    type=click.Choice(["pdf", "svg"]),
    default="pdf",
    show_default=True,
    help="The format in which figures are also saved.",
)
@click.option("--out", type=FOLDER, help="A new folder for the run.  [default: runs/DATE_TIME]")
@click.option(
    "--qpu-seconds", type=float, metavar="N", help="Hardware time that the whole run may spend."
)
@click.option(
    "--repeat",
    type=click.IntRange(min=0),
    metavar="N",
    help="Number this repeat, to get fresh hardware counts instead of recorded ones.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
def run(
    notebooks: tuple[str, ...],
    backend: str | None,
    shots: str | None,
    given: tuple[tuple[str, str], ...],
    swept: tuple[tuple[str, str], ...],
    jobs: int | None,
    figures: str,
    out: Path | None,
    **options: Any,
) -> None:
    """Run notebooks and write a report.

    NOTEBOOKS are numbers (3), names (qkm) or paths. With none, all are run. In a folder that
    `qnb copy` made, the numbers and names are those of your copies.
    """
    # jsonschema would spend a second on building this parser, which nbformat never calls.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from ..refusals import Number, check
    from . import catalogue, parameters, runs

    flags = [("backend", backend), ("shots", shots)]
    texts = [*given, *((name, text) for name, text in flags if text is not None)]
    lists = {name: parameters.swept_values(text) for name, text in swept}
    with _plain_errors():
        if len(lists) < len(swept):
            raise ValueError("A parameter is swept twice. Give all its values in one list.")
        combinations = runs.combinations(catalogue.choose(notebooks), texts, lists)
        for name in [text for name, text in texts if name == "backend"] + lists.get("backend", []):
            from ..execution.registry import check_name

            check_name(name)
        check("--qpu-seconds", options["qpu_seconds"], Number(0), None)
        if options["scheduler"] is not None:
            _check_scheduler(options["scheduler"])
        with closing(runs.Run(combinations, out, figures, options)) as this:
            _follow(this, jobs)

    statuses = [entry["status"] for entry in this.entries]
    if this.is_sweep and statuses.count("ok") < this.planned:
        click.echo(f"To go on, repeat the command with --out {this.folder}")
    click.echo(f"\n{statuses.count('ok')} of {this.planned} finished: {this.folder / 'index.html'}")
    if this.stop.is_set():
        raise SystemExit(130)
    if "failed" in statuses:
        raise SystemExit(1)


def _follow(run: Run, jobs: int | None) -> None:
    """Print each notebook's results in one piece as it ends, above the others' progress bars."""
    from tqdm import tqdm

    from .. import settings

    # A kernel's end is told in its notebook's results, and would be logged across the bars.
    for name in "papermill", "asyncio":
        logging.getLogger(name).addHandler(logging.NullHandler())
    done = run.planned - len(run.tasks)
    click.echo(f"Notebooks to run into {run.folder}: {len(run.tasks)}")
    for number, (task, entry) in enumerate(run.execute(jobs), done + 1):
        shipped = task.source.parent == settings.SHIPPED_NOTEBOOKS
        title = f"[{number}/{run.planned}] {entry['name'] if shipped else task.source}"
        values = ", ".join(f"{name} {value}" for name, value in task.swept.items())
        with tqdm.external_write_mode():
            click.secho(f"{title}: {values}" if values else title, bold=True)
            _summarise(entry, task.folder)


def _check_scheduler(address: str) -> None:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        with Client(address, timeout=3, set_as_default=False) as client:
            workers = client.nthreads()
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}: {error}") from error
    if not workers:
        raise ValueError(f"The Dask scheduler has no workers. Start one: dask worker {address}")


def _summarise(entry: dict[str, Any], folder: Path) -> None:
    from ..analysis.findings import describe

    if stand_ins := dict.fromkeys(data["name"] for data in entry["data"] if data["stand_in"]):
        click.secho(f"  Stand-in data for {', '.join(stand_ins)}: see `qnb fetch`", fg="yellow")
    if entry["answer"]:
        mark = STAND_IN if entry.get("answer_stand_in") else ""
        click.echo(f"  {entry['answer']}{mark}")
    for line in entry["headlines"]:
        mark = STAND_IN if line["stand_in"] else ""
        click.echo(f"  {line['label']}: {describe(line)}{mark}")
    for file in entry["files"]:
        click.echo(f"  Wrote {folder / file}")
    if error := entry["error"]:
        place = f", in cell {error['cell']}" if error["cell"] else ""
        click.secho(f"  {entry['name']} failed{place}:", fg="red", err=True)
        source = [f"| {line}" for line in error["source"].splitlines()[:5]]
        for line in source + error["message"][:2000].splitlines()[:10]:
            click.echo(f"    {line}", err=True)
    else:
        ending = "Done in" if entry["status"] == "ok" else "Interrupted after"
        click.echo(f"  {ending} {entry['seconds']} s")


@main.command()
@click.argument("names", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Show sizes and licences, and stop there.")
def fetch(names: tuple[str, ...], only_list: bool) -> None:
    """Download the real data sets.

    NAMES are discharge_tables, discharge_images, ball_screw and epilepsy; all of them by default.
    They go to the folder QNB_DATA, or else to your cache folder.
    """
    import pooch
    from tqdm import tqdm

    from ..data import cache, downloads

    pooch.get_logger().setLevel("WARNING")
    failures: list[str] = []
    with _plain_errors():
        for name, source in downloads.select(names).items():
            click.secho(f"{name}: {source.megabytes} MB, licence: {source.licence}", bold=True)
            click.echo(f"  {source.credit}")
            wanted = downloads.wanting(source)
            click.echo(f"  Files to download: {len(wanted)}" if len(wanted) else "  Already here")
            if only_list:
                continue
            outcomes = downloads.download(wanted)
            try:
                with_bar = tqdm(outcomes, desc=name, total=len(wanted), leave=False, disable=None)
                failures += filter(None, with_bar)
            except OSError as error:
                failures.append(f"{name}: the download stopped: {error}")
                break
    if failures:
        lines = [f"Not all files reached {cache.folder()}. Run this again to get the rest."]
        raise click.ClickException("\n  ".join(lines + failures[-10:]))
    click.echo(f"The data folder is {cache.folder()}")


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--student", is_flag=True, help="Leave the exercises' answers blank.")
def copy(folder: Path, student: bool) -> None:
    """Copy the notebooks to FOLDER, overwriting nothing."""
    from . import catalogue

    with _plain_errors():
        for path, written in catalogue.copy(folder, student=student):
            click.echo(f"Wrote {path}" if written else f"Kept your {path}, which was already there")


@main.command()
@click.option(
    "--export",
    "export_directory",
    type=FOLDER,
    help="Write each job's circuit, values and counts to this new or empty directory.",
)
def jobs(export_directory: Path | None) -> None:
    """List or export the recorded hardware jobs."""
    from ..execution.ibm.record import JobRecord
    from ._job_export import export_jobs

    with _plain_errors():
        record = JobRecord()
        table = record.table()
        if table.empty:
            click.echo("No jobs are recorded.")
        elif export_directory is None:
            click.echo(table.to_string(index=False))
        else:
            job_count = export_jobs(record, export_directory)
            click.echo(f"Jobs exported to {export_directory}: {job_count}")
