"""A build replaces an earlier corpus whole, and nothing else."""

import errno
import signal
import sys
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from mannerly.corpus.checkpoint import Checkpoint

CORPUS = ["README.md", "data/part-00000.jsonl", "excluded.jsonl", "manifest.json"]


@pytest.fixture(autouse=True)
def stored(article, collect):
    collect({"/a": article("a")})


@pytest.fixture
def bucket():
    files = fsspec.filesystem("memory")
    yield files
    files.store.clear()
    files.pseudo_dirs[:] = [""]


def contents(folder="out"):
    files = filter(Path.is_file, sorted(Path(folder).rglob("*")))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def fail(monkeypatch, owner, method, call):
    """Make the nth call of a method raise."""
    original, calls = getattr(owner, method), []

    def failing(*args, **options):
        calls.append(args)
        if len(calls) == call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(*args, **options)

    monkeypatch.setattr(owner, method, failing)


def test_a_second_build_replaces_the_first_and_leaves_no_scratch(cli, build):
    assert cli("corpus", "out/", "--purpose", "rag").code == 0
    Path("out/.DS_Store").touch()
    build()
    assert sorted(contents()) == CORPUS
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["notes.txt", "README.md", "manifest.json", "data/part-00000.parquet"])
def test_a_folder_that_is_no_corpus_is_left_alone(cli, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_bytes(b"{}")
    ran = cli("corpus", "out", "--purpose", "train")
    assert (ran.code, "is not a corpus" in ran.err, contents()) == (2, True, {name: b"{}"})


def test_a_file_that_was_put_into_a_corpus_is_not_lost(build):
    build()
    Path("out/data/labels.csv").write_text("mine")
    before = contents()
    assert "holds data/labels.csv beside its corpus" in build(code=2).ran.err
    assert contents() == before


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (".", "the current folder"),
        ("mannerly.db", "is a file"),
        ("nosuch://x", "cannot be used"),
        ("https://127.0.0.1/x", "cannot be written to"),
    ],
)
def test_a_place_that_cannot_hold_a_corpus_is_explained(cli, place, message):
    ran = cli("corpus", place, "--purpose", "train")
    assert (ran.code, message in ran.err) == (2, True)


@pytest.mark.parametrize(("method", "call"), [("write_bytes", 1), ("rename", 1), ("rename", 2)])
def test_a_failure_leaves_the_old_corpus_whole(build, monkeypatch, method, call):
    build()
    before = contents()
    fail(monkeypatch, Path, method, call)
    assert "No space left" in build(purpose="rag", code=1).ran.err
    assert contents() == before
    assert "Resumed: 1 page" in build(purpose="rag").ran.err


def test_progress_is_not_reused_for_another_recipe_or_policy(site, build, monkeypatch):
    fail(monkeypatch, Path, "rename", 1)
    build("--offline", code=1)
    corpus = build()
    assert ("Resumed" in corpus.ran.err, corpus.kept["/a"]["signals"]) == (False, [])


def test_a_corpus_that_a_kill_left_aside_comes_back(build, monkeypatch):
    build()
    before = contents()
    Path(".out.building").mkdir()
    Path("out").rename(".out.building/old")
    fail(monkeypatch, Path, "write_bytes", 1)
    build(code=1)
    assert contents() == before


@pytest.mark.parametrize(
    ("place", "owner", "method"),
    [("out", Path, "write_bytes"), ("memory://bucket/out", MemoryFileSystem, "put_file")],
)
def test_sigterm_leaves_no_draft(cli, bucket, monkeypatch, place, owner, method):
    original = getattr(owner, method)

    def signalled(*args):
        original(*args)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(owner, method, signalled)
    assert cli("corpus", place, "--purpose", "train").code == 130
    assert (list(Path().glob(".*/new")), bucket.find("/bucket")) == ([], [])
    assert list(Path().glob(".*/progress.db"))


def test_two_builds_do_not_share_a_folder(build):
    Path(".out.building").mkdir()
    with Checkpoint(Path(".out.building/progress.db"), None):
        assert "Another build" in build(code=2).ran.err


@pytest.mark.parametrize(("method", "call"), [("put_file", 3), ("cp_file", 2)])
def test_a_url_has_a_manifest_only_while_it_is_whole(cli, bucket, monkeypatch, method, call):
    command = "corpus", "memory://bucket/out", "--purpose", "train"
    assert cli(*command).code == 0
    before = bucket.cat("/bucket/out", recursive=True, on_error="omit")
    fail(monkeypatch, MemoryFileSystem, method, call)
    assert cli(*command, "--format", "jsonl").code == 1
    if method == "put_file":
        assert bucket.cat(list(before)) == before
    else:
        assert not bucket.exists("/bucket/out/manifest.json")
    assert cli(*command, "--format", "jsonl").code == 0
    assert bucket.find("/bucket") == [f"/bucket/out/{name}" for name in CORPUS]


def test_a_file_system_that_cannot_copy_gets_its_corpus(cli, bucket, monkeypatch):
    monkeypatch.delattr(MemoryFileSystem, "cp_file")  # as with FTP and SFTP
    for _ in range(2):
        assert cli("corpus", "memory://bucket/out", "--purpose", "train", "--format", "jsonl").code == 0
        assert bucket.find("/bucket") == [f"/bucket/out/{name}" for name in CORPUS]


def test_a_url_that_holds_other_files_is_left_alone(cli, bucket):
    bucket.pipe("/bucket/photo.jpg", b"mine")
    assert cli("corpus", "memory://bucket", "--purpose", "train").code == 2
    assert bucket.find("/bucket") == ["/bucket/photo.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="it guesses any user's home")
def test_an_unknown_home_folder_is_refused(cli):
    ran = cli("corpus", "~no-such-user/out", "--purpose", "rag")
    assert (ran.code, "unknown home folder" in ran.err) == (2, True)


def test_a_build_does_without_is_mount_which_windows_lacks_in_python_3_11(build, monkeypatch):
    monkeypatch.setattr(Path, "is_mount", None)
    assert list(build().kept) == ["/a"]
