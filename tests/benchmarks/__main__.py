"""Run every ``bench_NAME.py``, or those named, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))
for name in sys.argv[1:] or known:
    if name not in known:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(known)}.")
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.bench_{name}"], check=True)
