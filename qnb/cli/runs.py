"""Run notebooks side by side, for each combination of some parameters' values.

A plain run has one combination, whose report is in the run's own folder. A sweep has a folder for
each, and a report of its own that gathers them.
"""

import itertools
import math
import re
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, current_thread, main_thread
from typing import Any, NamedTuple

from joblib import cpu_count

from .. import settings
from ..parallel.tasks import spread
from ..parallel.threads import share_of_cores
from . import catalogue, parameters, report, resuming, runner, sweep_page
from .parameters import Combination

MAX_COMBINATIONS = 1000


class Task(NamedTuple):
    """A notebook to run, with its parameters, in the folder of a combination."""

    source: Path
    given: dict[str, Any]
    folder: Path
    swept: dict[str, Any]


def combinations(
    paths: list[Path], given: list[tuple[str, str]], swept: dict[str, list[str]]
) -> list[Combination]:
    """Every combination of the swept values. With nothing swept there is one."""
    if (count := math.prod(map(len, swept.values()))) > MAX_COMBINATIONS:
        raise ValueError(f"A sweep takes at most {MAX_COMBINATIONS:,} combinations, not {count:,}.")
    if swept and "out" in dict(given) | swept:
        raise ValueError("A sweep gives each combination an `out` of its own. Use --out.")
    if taken := [name for name in swept if name in report.tidy({"notebooks": []})]:
        raise ValueError(f"results.csv has its own column {taken[0]!r}. Rename that parameter.")
    found = []
    for texts in itertools.product(*swept.values()):
        by_notebook = parameters.assign(paths, [*given, *zip(swept, texts, strict=True)])
        values = {name: value for own in by_notebook.values() for name, value in own.items()}
        found.append(Combination({name: values[name] for name in swept}, by_notebook))
    return found


def schedule(tasks: list[Task], jobs: int, cores: int) -> list[tuple[Task, int]]:
    """The tasks in the order in which to start them, each with the cores that it may use.

    Side by side the longest go first, so that no core idles at the end. A task gets an equal share
    of the cores, or more if it is a greater share of the work.
    """
    seconds = {source: catalogue.run_time(source) for source in {task.source for task in tasks}}
    total = sum(seconds[task.source] for task in tasks)
    if jobs > 1:
        tasks = sorted(tasks, key=lambda task: -seconds[task.source])
    return [
        (task, max(cores // min(jobs, len(tasks)), math.ceil(cores * seconds[task.source] / total)))
        for task in tasks
    ]


class Run:
    """A run's folder, and the notebooks that it has yet to run. Setting ``stop`` ends it early."""

    def __init__(
        self,
        combinations: list[Combination],
        out: Path | None,
        figures: str,
        options: dict[str, Any],
    ) -> None:
        self.figures = figures
        self.options = options
        self.stop = Event()
        self.is_sweep = bool(combinations[0].swept)
        self.folder, self._lock, self._to_resume = resuming.claim(combinations, out, options)
        self._heading = report.heading(options)
        self._combinations = {
            self.folder / _folder_name(number, one.swept): one
            for number, one in enumerate(combinations, 1)
        }
        self._reports = {
            folder: report.Report(folder, options, [path.stem for path in one.given], one.swept)
            for folder, one in self._combinations.items()
        }
        self.planned = sum(len(one.given) for one in combinations)
        self.tasks = [
            Task(path, given, folder, one.swept)
            for folder, one in self._combinations.items()
            for path, given in one.given.items()
            if path.stem not in self._reports[folder].entries
        ]
        try:
            self._save()
        except OSError:
            resuming.release(self.folder, self._lock)
            raise

    @property
    def entries(self) -> list[report.Entry]:
        """Those of every notebook that has ended."""
        return [entry for own in self._reports.values() for entry in own.entries.values()]

    def execute(self, jobs: int | None) -> Iterator[tuple[Task, report.Entry]]:
        """Yield each task as it ends, with its entry, which is on disk if it can be."""
        on_cluster = self.is_sweep and self.options["scheduler"]
        ended = self._on_cluster() if on_cluster else self._here(jobs or cpu_count())
        try:
            for task, entry in ended:
                self._reports[task.folder].add(entry)
                if self.is_sweep:
                    with suppress(OSError):  # If the disk stays full, `close` will say so.
                        self._save()
                yield task, entry
        except KeyboardInterrupt:
            self.stop.set()

    def close(self) -> None:
        """Write the last report, and leave the folder to any run that resumes this one."""
        try:
            self._save(charts=True)
        finally:
            resuming.release(self.folder, self._lock)

    def _environment(self, **changes: Any) -> dict[str, str]:
        return settings.for_run(self._to_resume["budget"], self.figures, **self.options | changes)

    def _here(self, jobs: int) -> Iterator[tuple[Task, report.Entry]]:
        """The work is in the kernels, so a thread is enough to wait on each."""
        environment = self._environment()

        def execute(task: Task, cores: int) -> report.Entry | None:
            if self.stop.is_set():
                return None
            own = environment | share_of_cores(cores)
            return runner.execute(task.source, task.folder, task.given, own, stop=self.stop)

        with _stopped_by_signals(self.stop), ThreadPoolExecutor(jobs) as pool:
            try:
                started = {
                    pool.submit(execute, task, cores): task
                    for task, cores in schedule(self.tasks, jobs, cpu_count())
                }
                for future in as_completed(started):
                    if entry := future.result():
                        yield started[future], entry
            except BaseException:  # The pool would wait for every task.
                self.stop.set()
                raise

    def _on_cluster(self) -> Iterator[tuple[Task, report.Entry]]:
        # A notebook's own tasks stay with it, since the cluster's workers are all taken.
        environment = self._environment(scheduler="")
        entries = spread(
            _on_worker,
            [(task, Path.cwd(), environment) for task in self.tasks],
            scheduler=self.options["scheduler"],
        )
        return zip(self.tasks, entries, strict=True)

    def _save(self, *, charts: bool = False) -> None:
        if not self.is_sweep:
            self._reports[self.folder].save()
            return
        runs = {folder.name: one.swept for folder, one in self._combinations.items()}
        results = self._heading | self._to_resume
        results["notebooks"] = [
            entry | {"swept": runs[folder.name], "folder": folder.name}
            for folder, own in self._reports.items()
            for entry in own.entries.values()
        ]
        page = sweep_page.render(results, runs, self.folder, self.figures if charts else None)
        report.save(self.folder, results, page)


@contextmanager
def _stopped_by_signals(stop: Event) -> Iterator[None]:
    """Have Ctrl-C and `kill` set ``stop``, so that each notebook keeps its output so far."""
    numbers = [signal.SIGINT, signal.SIGTERM] if current_thread() is main_thread() else []
    usual = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _folder_name(number: int, swept: dict[str, Any]) -> str:
    words = re.sub(r"[^A-Za-z0-9]+", "_", " ".join(map(str, swept.values())))
    return f"{number:03}_{words[:60]}" if swept else ""


def _on_worker(task: Task, start: Path, environment: dict[str, str]) -> report.Entry:
    folder = start / task.folder
    if not (folder.parent / "results.json").exists():
        raise OSError(
            f"A worker cannot see {folder.parent}. A sweep needs a folder that all share."
        )
    return runner.execute(start / task.source, folder, task.given, environment, start)
