"""Accuracy and device time under a plan, beside exact simulation, on five sound splits."""

import time

import numpy as np
from joblib import Parallel, delayed
from sklearn.impute import SimpleImputer

import qnb
from qnb.analysis.protocols import sound_split
from qnb.data.discharge import FEATURES, PAIRS

from .timing import row

DEVICES = "fake_fez", "fake_brisbane"


def split(X, y, groups, share, seconds, seed):
    train, test = sound_split(y, groups, share, seed)
    fill = SimpleImputer().fit(X[train]).transform
    fit, scored = (fill(X[train]), y[train]), (fill(X[test]), y[test])
    found = [qnb.QuantumSVC().fit(*fit, groups=groups[train]).score(*scored)]
    for device in DEVICES:
        model = qnb.QuantumSVC(backend=device, device_seconds=seconds, random_state=seed)
        start = time.process_time()
        plan = model.fit(*fit, groups=groups[train]).plan_
        took = time.process_time() - start
        spent = plan.seconds + plan.seconds_for(len(test))
        found += [model.score(*scored), spent, took]
    return found


jobs, heart = {}, qnb.load("heart")
for pair in PAIRS:
    if not (table := qnb.example(pair)).synthetic:
        for n, share, seconds in (2, 0.2, 60), (3, 0.8, 60), (8, 0.8, 180):
            jobs[pair, n] = table.X[FEATURES[:n]].to_numpy(), table.y, table.groups, share, seconds
jobs["Heart", 13] = heart.X.to_numpy(), heart.y, np.arange(303), 0.2, 180
row("Data", "Features", "Exact", *DEVICES, "Most device seconds", "Slowest fit")
with Parallel(2) as pool:
    for name, job in jobs.items():
        found = np.array(pool(delayed(split)(*job, seed) for seed in range(5)))
        means = (f"{score:.3f}" for score in found[:, [0, 1, 4]].mean(axis=0))
        row(*name, *means, f"{found[:, [2, 5]].max():.0f}", f"{found[:, [3, 6]].max():.1f} s")
