"""What every benchmark uses to time a job and print its row."""

import sys
import time

QNB = [sys.executable, "-m", "qnb"]


def timed(job):
    """Seconds for one call, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best(job, repeats=5):
    """The least seconds over several calls."""
    return min(timed(job)[0] for _ in range(repeats))


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:,.1f} s"


def row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def race(job, ours, peer, theirs, target=None):
    """Print our time beside a peer's, with the ratio and the ratio aimed for."""
    goal = f"{target:,}×" if target else "none"
    row(job, duration(ours), f"{peer}: {duration(theirs)}", f"{theirs / ours:,.1f}×", goal)
