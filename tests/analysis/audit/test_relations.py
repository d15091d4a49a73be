"""Rows that are related by how they were made, and the options that say so."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import qnb
from qnb.analysis.audit import audit
from qnb.analysis.audit.groupings import stretches
from qnb.analysis.comparison import compare
from qnb.data.dataset import Dataset
from tests import leaks


def noise(rows=120, **columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return Dataset(X.assign(**columns), rng.choice(["ok", "bad"], rows))


@pytest.mark.parametrize("kind", leaks.KINDS)
def test_a_leak_does_not_beat_guessing(kind):
    checked = audit(kind(np.random.default_rng(1)))
    result = compare({"nearest": KNeighborsClassifier(1)}, checked, n_jobs=1)
    assert not result.beats_guessing()
    assert result.shuffled > 0.8


@pytest.mark.parametrize("name", ["iris", "breast_cancer"])
def test_independent_rows_stay_free(name):
    assert not audit(qnb.load(name)).relation


def chicks(rng):
    """24 animals, numbered diet by diet, and weighed on the same eight days."""
    day, animal = np.tile(np.arange(8), 24), np.arange(24).repeat(8)
    weight = 40 + 9 * day + rng.normal(0, 6, 24)[animal] + rng.normal(size=192)
    X = pd.DataFrame({"weight": weight, "day": day, "who": animal + 1})
    return Dataset(X, np.array(list("ABCD"))[animal // 6])


def test_subjects_numbered_class_by_class_are_held_out_unless_the_user_objects():
    data = chicks(np.random.default_rng(0))
    checked = audit(data)
    assert list(checked.X) == ["weight", "day"] and list(checked.unit) == list(data.X.who - 1)
    assert "who" in checked.unrelated.X and "who" in audit(data, keep="who").X
    free = audit(data, related="none")
    assert free.leaking == ["who"] and len(set(free.unit)) == 192
    with pytest.raises(ValueError, match="Did you mean 'none'"):
        audit(data, related="non")


def test_subjects_numbered_with_gaps_lose_their_numbers():
    rng = np.random.default_rng(0)
    data = chicks(rng)
    data.X["who"] = np.sort(rng.choice(9000, 24, replace=False))[data.X.who - 1]
    assert list(audit(data).X) == ["weight", "day"]


def test_subjects_numbered_by_their_outcome_lose_their_numbers():
    who, visit = np.divmod(np.arange(480), 4)
    y = np.where(visit < who // 25, "ill", "well")
    assert "who" not in audit(replace(noise(480, who=who, visit=visit), y=y)).X


def test_a_few_named_subjects_of_one_class_each_are_held_out():
    rng = np.random.default_rng(0)
    who = rng.integers(8, size=160)
    X = pd.DataFrame(rng.normal(size=(8, 3))[who] + rng.normal(0, 0.2, (160, 3)), columns=[*"abc"])
    checked = audit(Dataset(X.assign(who=[f"s{k}" for k in who]), np.array(["p", "q"])[who % 2]))
    assert checked.relation.column == "who" and len(set(checked.unit)) == 8


def test_a_subjects_level_is_found_behind_a_larger_effect():
    rng = np.random.default_rng(0)
    who, day = np.divmod(rng.permutation(144), 12)
    y = day + np.resize([-1.1, 1.1, 0.9, -1], 12)[who] + rng.normal(0, 0.05, 144)
    X = pd.DataFrame({"who": [f"s{k}" for k in who], "day": day})
    assert audit(Dataset(X, y)).relation.column == "who"


def test_uneven_times_are_a_clock_if_classes_take_turns_by_them():
    days = 45000 + np.random.default_rng(0).exponential(0.2, 120).cumsum()
    order = np.random.default_rng(1).permutation(120)
    turns = np.resize(["ok", "bad"], 8).repeat(15)
    checked = audit(replace(noise(t=days[order]), y=turns[order]))
    assert checked.relation.name == "stretches of 't'" and "t" not in checked.X


@pytest.mark.parametrize("written", ["%b %d, %Y", "%d %B %Y"])
def test_a_date_may_spell_its_month(written):
    day = np.arange(120) // 6
    dates = pd.date_range("2024-01-20", periods=20).strftime(written)[day]
    assert audit(noise(when=dates)).left_out == {"when": "identifiers"}


@pytest.mark.parametrize(
    "heat", [np.arange(120) / 2, np.arange(240) ** 2 % 53 + np.arange(240) % 7]
)
def test_a_threshold_on_many_values_is_no_clock(heat):
    checked = audit(replace(noise(len(heat), heat=heat), y=np.where(heat > 31, "bad", "ok")))
    assert checked.relation is None and checked.leaking == ["heat"]


def test_rows_numbered_after_sorting_by_the_target_stay_free():
    table = noise().X.assign(y=lambda X: X.a + np.random.default_rng(1).normal(size=120))
    table = table.sort_values("y").assign(no=range(120), name=[f"S{k:03}" for k in range(120)])
    assert audit(qnb.load(table, target="y")).relation is None


@pytest.mark.parametrize("keys", ["a", ["y", "a"]])
def test_sorting_by_one_of_many_alike_columns_relates_none(keys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(200, 1)) + rng.normal(0, 0.03, (200, 3)), columns=[*"abc"]
    )
    table["y"] = rng.choice([*"pq"], 200)
    table["b"] += 0.15 * (table.y == "p")
    assert audit(qnb.load(table.sort_values(keys), target="y")).relation is None


def test_a_whole_number_that_settles_the_class_is_a_measurement():
    heat = np.arange(20, 40).repeat(6)
    checked = audit(replace(noise(heat=heat), y=np.where(heat > 31, "bad", "ok")))
    assert checked.relation is None and checked.leaking == ["heat"]


def test_runs_at_the_same_settings_are_neither_groups_nor_duplicates():
    heat = np.arange(20, 40).repeat(3)
    rate = heat + np.random.default_rng(0).normal(size=60)
    checked = audit(Dataset(pd.DataFrame({"heat": heat}), rate))
    assert list(checked.X) == ["heat"] and len(set(checked.unit)) == 60


def test_a_subjects_level_is_found_under_any_name_and_in_any_units():
    rng = np.random.default_rng(0)
    who = np.tile(np.arange(30), 8)
    y = rng.normal(size=30)[who] + rng.normal(0, 0.3, 240)
    for column in {"subject": who}, {"volts": 0.37 * who + 1e9}, {"t": [f"s{k}" for k in who]}:
        checked = audit(replace(noise(240, **column), y=y))
        assert list(checked.X) == ["a", "b"] and list(checked.unit) == list(who)


@pytest.mark.parametrize("key", ["a", "steps", "kind", "y"])
def test_sorting_independent_rows_relates_none(key):
    rng = np.random.default_rng(2)
    table = noise(steps=rng.integers(25, size=120), kind=rng.choice(list("pqrs"), 120)).X
    table["c"] = table.a + rng.normal(0, 0.3, 120)
    table["y"] = 2 * table.a + table.steps / 8 + (table.kind == "p") + rng.normal(0, 0.3, 120)
    checked = audit(qnb.load(table.sort_values(key), target="y"))
    assert checked.relation is None and checked.X.shape[1] == 5


def test_a_file_sorted_by_class_then_kind_then_size_is_no_recording():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 1)) + rng.normal(0, 0.1, (200, 3)), columns=[*"abc"])
    table = table.assign(kind=rng.choice([*"fm"], 200), y=rng.choice([*"pq"], 200))
    table["b"] += 0.4 * (table.y == "p")
    checked = audit(qnb.load(table.sort_values(["y", "kind", "a"]), target="y"))
    assert checked.independent.sum() == 200


@pytest.mark.parametrize("seed", [2, 6, 19])
def test_a_lone_recording_is_found_by_its_dates_in_a_shuffled_log(seed):
    kinds = leaks.drift, leaks.shuffled_log
    in_order, shuffled = (audit(kind(np.random.default_rng(seed))) for kind in kinds)
    assert shuffled.lone_recordings == in_order.lone_recordings != []


@pytest.mark.parametrize("options", [{}, {"order": "t"}])
def test_a_lone_recording_is_found_by_a_clock_of_numbers_or_a_given_order(options):
    log, order = leaks.drift(np.random.default_rng(6)), np.random.default_rng(0).permutation(300)
    X = log.X.assign(t=1.7e9 + 60 * np.arange(300)).iloc[order].reset_index(drop=True)
    assert audit(Dataset(X, log.y[order]), **options).lone_recordings == [0, 1]


def test_a_workbooks_times_keep_their_order_through_midnight(tmp_path):
    data, path = (
        noise(when=pd.date_range("2024-01-01", periods=120, freq="7h")),
        tmp_path / "a.xlsx",
    )
    data.X.assign(y=data.y).to_excel(path, index=False)
    units = audit(qnb.load(path, target="y"), order="when").unit
    assert np.count_nonzero(np.diff(units)) + 1 == len(set(units)) >= 10


def test_a_few_long_runs_of_each_class_are_no_leak():
    data, y = noise(200), np.tile(np.repeat(["ok", "bad"], 50), 2)
    data.X["a"] += y == "ok"
    assert audit(replace(data, y=y)).relation is None


def test_a_class_that_is_one_drifting_recording_is_one_independent_row():
    data = replace(leaks.drift(np.random.default_rng(0)), y=np.repeat(["ok", "bad"], 150))
    assert list(audit(data).independent) == [1, 1]
    assert list(audit(data, related="none").independent) == [150, 150]


@pytest.mark.parametrize(
    ("seed", "order", "groups"),  # Five, where stretches are held out in place of the subjects.
    [(0, None, 20), (4, None, 5), (8, None, 5), (0, "rows", 5)],
)
def test_subjects_listed_class_by_class_are_no_recording(seed, order, groups):
    rng, who = np.random.default_rng(seed), np.arange(400) // 10
    X = pd.DataFrame(rng.normal(size=(40, 4))[who] + rng.normal(0, 0.15, (400, 4))).add_prefix("x")
    X = (X + (who < 20)[:, None]).assign(who=[f"s{k}" for k in who])
    checked = audit(Dataset(X, np.repeat(["ill", "well"], 200)), order=order)
    assert list(checked.independent) == [groups, groups]


def test_rounded_copies_stay_together():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 4)), rng.choice(["p", "q"], 80)
    order = rng.permutation(160)
    table = pd.DataFrame(np.vstack([X, X.round(1)])[order]).add_prefix("x")
    units = audit(Dataset(table, np.tile(y, 2)[order])).unit[np.argsort(order)]
    assert np.mean(units[:80] == units[80:]) > 0.95 and len(set(units)) > 60


def test_setting_in_even_steps_is_not_a_subject_number():
    heat, pressure = np.divmod(np.arange(96), 8)
    data = replace(noise(96, heat=100 + 10 * heat, p=pressure), y=np.where(heat > 6, "bad", "ok"))
    assert "heat" in audit(data).X


def test_second_name_of_a_group_is_left_out_too():
    data = chicks(np.random.default_rng(0))
    data.X["name"] = [f"s{number}" for number in data.X.who]
    assert list(audit(data).X) == ["weight", "day"]


def test_elapsed_time_is_left_out_if_classes_alternate_along_it():
    seconds = np.random.default_rng(1).exponential(1, 120).cumsum()
    assert "t" not in audit(replace(noise(t=seconds), y=np.resize(["ok", "bad"], 8).repeat(15))).X


def test_group_may_span_two_parts_of_a_name():
    data, order = leaks.visits(np.random.default_rng(0)), np.random.default_rng(1).permutation(120)
    names = [f"{'ABCD'[k // 30]}-{k // 6 % 5}-{k % 6}" for k in range(120)]
    checked = audit(Dataset(data.X.assign(name=names).iloc[order], data.y[order]))
    assert list(checked.unit) == list(pd.factorize(order // 6)[0])


def test_serial_number_in_a_name_gives_the_order_of_a_shuffled_log():
    data, order = leaks.drift(np.random.default_rng(1)), np.random.default_rng(1).permutation(300)
    X = data.X.assign(serial=[f"SN{k}" for k in range(300)]).iloc[order]
    assert "numbers in 'serial'" in audit(Dataset(X, data.y[order])).relation.name


def test_keep_brings_back_a_sweep():
    data = noise(heat=np.arange(120), NO=np.random.default_rng(1).integers(300, size=120))
    assert list(audit(data).X) == ["a", "b", "NO"]
    assert "heat" in audit(data, keep="Heat").X


@pytest.mark.parametrize(("run_count", "run_length"), [(30, 12), (60, 6)])
def test_many_alternating_runs_of_similar_rows_do_not_beat_guessing(run_count, run_length):
    rng, run = np.random.default_rng(0), np.arange(run_count).repeat(run_length)
    X = pd.DataFrame(rng.normal(size=(run_count, 6))[run] + rng.normal(0, 0.4, (len(run), 6)))
    data = Dataset(X.add_prefix("x"), np.array(["ok", "bad"])[run % 2])
    models = {"nearest": KNeighborsClassifier(1)}
    assert compare(models, audit(data, related="none"), n_jobs=1).beats_guessing()
    assert not compare(models, audit(data), n_jobs=1).beats_guessing()


def test_short_class_runs_do_not_set_the_block_boundaries():
    steps = np.random.default_rng(0).random(399)
    short_runs, long_runs = (np.arange(400) // length % 2 for length in (5, 50))
    for blocks, unlabelled in zip(
        stretches(short_runs, steps), stretches(np.zeros(400, int), steps), strict=True
    ):
        np.testing.assert_array_equal(blocks, unlabelled)
    np.testing.assert_array_equal(list(stretches(long_runs, steps))[-1], np.arange(400) // 50)


def test_a_kept_time_still_gives_the_order():
    checked = audit(leaks.shuffled_log(np.random.default_rng(0)), keep="when")
    assert (
        "when: time of year (sin)" in checked.X and checked.relation.name == "stretches of 'when'"
    )


@pytest.mark.parametrize("order", ["rows", "made"])
def test_a_given_order_makes_stretches(order):
    made = np.random.default_rng(1).random(120)
    checked = audit(noise(made=made), order=order)
    units = checked.unit[np.argsort(made)] if order == "made" else checked.unit
    assert np.count_nonzero(np.diff(units)) + 1 == len(set(units)) < 60
    assert ("made" in checked.X) == (order == "rows")


@pytest.mark.parametrize("option", ["order", "keep"])
def test_an_ignored_column_cannot_be_used(option):
    data = noise()
    data = qnb.load(data.X.assign(y=data.y), target="y", ignore="b")
    with pytest.raises(ValueError, match=f"out of `ignore` or `{option}`"):
        audit(data, **{option: "b"})


def test_the_row_numbers_of_a_subset_are_no_feature(tmp_path):
    data, path = noise(), tmp_path / "subset.csv"
    subset = data.X.assign(y=data.y).sample(40, random_state=0)
    subset.to_csv(path)
    subset.to_parquet(tmp_path / "subset.parquet")
    for source in path, pd.read_csv(path), tmp_path / "subset.parquet":
        assert list(audit(qnb.load(source, target="y")).X) == ["a", "b"]


def test_flags_that_make_the_class_are_named():
    flags = dict(zip("pqr", np.random.default_rng(1).random((3, 120)) < 0.1, strict=True))
    data = noise(**{name: flag.astype(float) for name, flag in flags.items()})
    data.y = np.where(np.any(list(flags.values()), axis=0), "bad", "ok")
    assert audit(data).together == ["p", "q", "r"]


@pytest.mark.parametrize("rule", [np.add, np.multiply])
def test_the_parts_of_a_regression_target_are_named(rule):
    parts = np.random.default_rng(1).uniform(1, 50, (2, 120))
    assert audit(replace(noise(p=parts[0], q=parts[1]), y=rule(*parts))).leaking == ["p", "q"]


@pytest.mark.parametrize("code", [-9999, 99.9])
def test_a_missing_code_is_known_by_its_shape_in_the_target_too(code):
    table = noise(dose=np.resize(10.0 ** np.arange(7), 120)).X
    table["y"] = table.a + np.random.default_rng(1).normal(size=120)
    table.loc[::6, "y"] = table.loc[1::6, "b"] = code
    data = qnb.load(table, target="y")
    checked = audit(data)
    assert checked.reading["codes"] == {"b": [code], "y": [code]}
    assert list(checked.rows) == [k for k in range(120) if k % 6] and checked.X.b.isna().sum() == 20
    assert len(audit(data, keep="y").y) == 120
