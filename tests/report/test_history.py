"""The history keeps a file for each commit, and joins only what is comparable."""

import json

import pytest

from passlab import PasslabError, report
from passlab.analysis import summaries, trends
from passlab.experiment import manifest
from passlab.results import history
from tests.commands.repositories import commit, git
from tests.report import made_up

ANCESTRY = ("parents", "depth")


def record(tmp_path, day, host="one", programs=("a", "b"), functions=8, **facts):
    run = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
    made_up.write(
        run,
        {"e": {}},
        programs,
        rounds=2,
        functions=functions,
        commit=f"{9 - day}" * 40,
        commit_time=f"2026-01-0{day}T00:00:00+00:00",
        host={"hostname": host},
        **facts,
    )
    summaries.append(run, tmp_path / "history")
    return run


def lines(tmp_path, metric, exact):
    return trends.lines(history.read(tmp_path / "history"), "e", exact=exact)[metric]


def test_hosts_are_never_joined_and_steps_are_marked(tmp_path, tab, follow):
    record(tmp_path, 2, host="two")
    record(tmp_path, 1)
    run = record(tmp_path, 3, functions=10)
    timed = lines(tmp_path, "wall_s", exact=False)
    assert [(line.host, list(line.points)) for line in timed] == [("one", [0, 2]), ("two", [1])]
    (slots,) = lines(tmp_path, "root_slots", exact=True)
    assert list(slots.steps()) == [(2, 42, 48)]

    tab.goto(report.render(run, history=tmp_path / "history").as_uri())
    follow("History")
    step = tab.locator("[data-name=steps] tr", has_text="root slots").locator("td")
    assert step.all_inner_texts() == [
        *("6" * 12, "7" * 12, "root slots", "default", "all", "+14.3%", "42", "48")
    ]
    assert "default on two" in tab.locator("figure[data-name=wall_s]").text_content()


def test_another_set_of_programs_is_not_a_step(tmp_path):
    record(tmp_path, 1)
    record(tmp_path, 2, programs=("a", "b", "c"))
    assert [list(line.points) for line in lines(tmp_path, "root_slots", exact=True)] == [[0], [1]]


def test_one_file_a_commit_and_uncommitted_work_apart(tmp_path):
    for options in ({}, {"functions": 10}, {"host": "two"}, {"dirty": True}):
        record(tmp_path, 1, **options)
    files = sorted((tmp_path / "history").iterdir())
    assert [path.name for path in files] == ["8" * 12 + "-dirty.json", "8" * 12 + ".json"]
    summaries = history.read(tmp_path / "history")[0].summaries
    assert [(s.host, s.totals["root_slots"]) for s in summaries] == [("one", 48), ("two", 42)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<<<<<<< HEAD", r"x\.json:1: not JSON"),
        ('{"format": 1}', "name"),
        ('{"format": 7}', "format 7"),
    ],
)
def test_damaged_file_is_named(tmp_path, content, message):
    (tmp_path / "x.json").write_text(content)
    with pytest.raises(PasslabError, match=message):
        history.read(tmp_path)


@pytest.mark.parametrize("known_by", ["depth", "parents", "the repository"])
def test_commits_follow_their_ancestors_whatever_the_time(tmp_path, monkeypatch, known_by):
    repository, names = tmp_path / "repository", []
    folder = (repository if known_by == "the repository" else tmp_path) / "history"
    for number, day in enumerate([5, 5, 5, 5, 2]):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-01-0{day}T00:00:00+00:00")
        commit(repository, {"file": str(number)})
        checkout = repository
        if known_by == "parents":
            checkout = tmp_path / f"shallow{number}"
            git(tmp_path, "clone", "--depth=1", repository.as_uri(), checkout)
        facts = manifest.commit(checkout)
        if known_by != "depth" or number != 3:
            run = made_up.write(tmp_path / f"run{number}", {"e": {}}, rounds=1, **facts)
            names.append(summaries.append(run, tmp_path / "history"))
    if known_by == "the repository":
        folder.mkdir()
        for path in names:
            older = {k: v for k, v in json.loads(path.read_text()).items() if k not in ANCESTRY}
            (folder / path.name).write_text(json.dumps(older))
        (folder / "other.json").write_text(json.dumps(older | {"name": "f" * 12}))
    found = [one.name for one in history.read(folder) if one.name != "f" * 12]
    assert found == [path.stem for path in names]
