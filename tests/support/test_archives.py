"""Fetching and unpacking archives: from files, a git repository and an index made here."""

import base64
import functools
import gzip
import hashlib
import http.server
import io
import os
import random
import ssl
import stat
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from passlab.support import trees, yamlfile
from passlab.support.archives import Archive, limits, pypi, unpack, unpacked
from passlab.support.archives import settings as pip
from passlab.support.cache import space
from passlab.support.errors import PasslabError, ToolError

SUM, COMMIT, THEN = "ab" * 32, "cd" * 20, 1_000_000_000
LOGIN = "Basic " + base64.b64encode(b"ann:s3cret").decode()
FILE, FOLDER, SYMLINK, HARDLINK = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE
NOISE = random.Random(0).randbytes(30_000)
PLAIN = [("top/a.c", FILE, b"a"), ("top/sub/run.sh", FILE, NOISE)]


def tar(members, compression="gz"):
    """A member is a name, a type, and its content or its target."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=f"w:{compression}") as archive:
        for name, kind, content in members:
            info = tarfile.TarInfo(name)
            info.type, info.mtime, info.mode = kind, THEN, 0o4755 if ".sh" in name else 0o400
            info.size, info.linkname = (len(content), "") if kind == FILE else (0, content)
            archive.addfile(info, io.BytesIO(content) if kind == FILE else None)
    return output.getvalue()


def zipped(members):
    output = io.BytesIO()
    kinds = {FILE: stat.S_IFREG, SYMLINK: stat.S_IFLNK, tarfile.FIFOTYPE: stat.S_IFIFO}
    with zipfile.ZipFile(output, "w") as archive:
        for name, kind, content in members:
            info = zipfile.ZipInfo(name, (2001, 9, 9, 1, 46, 40))
            info.external_attr = (kinds[kind] | (0o4755 if ".sh" in name else 0o400)) << 16
            archive.writestr(info, content)
    return output.getvalue()


def sha(content):
    return hashlib.sha256(content).hexdigest()


def names(folder):
    return sorted(name for name, status in trees.walk(folder) if not stat.S_ISDIR(status.st_mode))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, empty_cache):
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "XDG_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "no index").as_uri())
    (tmp_path / "no certificates").mkdir()  # the system's are slow to load
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "no certificates"))
    (tmp_path / "a program").mkdir()
    yield tmp_path / "a program"
    space.release()


@pytest.fixture
def local(home):
    def place(content):
        put(home / "an archive", content)
        return {"url": "an archive", "sha256": sha(content)}

    return place


@pytest.fixture
def refusal(home, empty_cache):
    def message(**keys):
        with pytest.raises(PasslabError) as caught:
            unpacked(Archive(**keys), home)
        assert not list(empty_cache.glob("archives/*"))
        return str(caught.value)

    return message


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves a folder, also as a proxy. /private needs a login, and /moved redirects."""

    def do_GET(self):
        self.server.seen.append(self.path)
        self.path = urlsplit(self.path).path
        if self.path.startswith("/private") and self.headers["Authorization"] != LOGIN:
            self.send_error(401)
        elif self.path.startswith("/broken"):
            self.send_error(503)
        elif self.path.startswith(("/moved", "/short")):
            self.send_response(302 if self.path.startswith("/moved") else 200)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.send_header("Content-Length", "0" if self.path.startswith("/moved") else "9")
            self.end_headers()
        else:
            super().do_GET()

    def end_headers(self):
        if self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "gzip")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.seen, running.host = [], f"127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("inner: a", "exactly one of"),
        (f"url: a\npypi: a==1\nsha256: {SUM}", "exactly one of"),
        ("url: a", "run `sha256sum`"),
        ("pypi: a==1", "the index's list of files"),
        ("url: a\nsha256: 12", ":2: sha256: expected 64 hex"),
        (f"url: a\nsha256: {SUM}\ncommit: {COMMIT}", "`git` only"),
        ("url: gopher://localhost/a", "expected an http"),
        ("pypi: a>=1", "NAME==VERSION"),
        ("pypi: a==1.*", "NAME==VERSION"),
        ("git: a", "needs `commit`"),
        ("git: a\ncommit: main", "a full hash"),
        (f"git: a\ncommit: {COMMIT}\nsha256: {SUM}", "takes no `sha256`"),
        ("git: --upload-pack=true", "not an option or a command"),
        ("git: ext::true", "not an option or a command"),
        ("inner: a/../../b", "inside the archive"),
        ("inner: /a", "inside the archive"),
    ],
)
def test_bad_keys_are_refused(home, text, message):
    put(home / "bench.yaml", text)
    with pytest.raises(PasslabError) as caught:
        yamlfile.read(home / "bench.yaml").parse(Archive)
    assert message in str(caught.value)


def test_importing_loads_nothing_that_fetches():
    code = "import sys, passlab.support.archives; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"unearth", "httpx2", "tarfile", "rattler", "urllib.request"} & set(loaded)


@pytest.mark.parametrize("kind", ["", "gz", "bz2", "xz", "zip"])
def test_files_keep_their_times_and_the_executable_bit(home, local, kind):
    members = [*PLAIN, ("top/sub/link", SYMLINK, "../a.c")]
    folder = unpacked(
        Archive(**local(zipped(members) if kind == "zip" else tar(members, kind))), home
    )
    assert names(folder) == ["a.c", "sub/link", "sub/run.sh"]
    assert (folder / "sub/link").read_text() == "a"
    assert (folder / "a.c").stat().st_mode & 0o7700 == 0o600
    assert (folder / "sub/run.sh").stat().st_mode & 0o7700 == 0o700
    assert abs((folder / "a.c").stat().st_mtime - THEN) <= (86400 if kind == "zip" else 0)


def test_several_tops_stay_and_a_later_member_wins(home, local):
    members = [("./a/x", FILE, b"1"), ("b", HARDLINK, "a/x"), ("a/x", FILE, b"2")]
    folder = unpacked(Archive(**local(tar(members))), home)
    assert [(folder / name).read_text() for name in ("a/x", "b")] == ["2", "1"]


def test_it_is_fetched_once_whatever_names_it(home, local, capsys):
    keys = local(tar(PLAIN))
    archive = Archive(url=(home / "an archive").as_uri(), sha256=keys["sha256"])
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(unpacked, [archive] * 3, [home] * 3))
    assert unpacked(Archive(url="gone", sha256=f"SHA256:{keys['sha256'].upper()}"), home) == folder
    assert capsys.readouterr().err.count("Fetching") == 1
    assert space.is_in_use(folder)


def test_inner_is_a_folder_or_an_archive(home, local, refusal):
    keys = local(tar([*PLAIN, ("top/in.zip", FILE, zipped([("deep/z.c", FILE, b"z")]))], ""))
    assert "did you mean 'in.zip'" in refusal(**keys, inner="inn.zip")
    assert "a.c: it is not a tar" in refusal(**keys, inner="a.c")
    assert names(unpacked(Archive(**keys, inner="./sub/"), home)) == ["run.sh"]
    assert names(unpacked(Archive(**keys, inner="in.zip"), home)) == ["z.c"]


def test_a_link_may_not_leave_the_inner_folder(local, refusal):
    keys = local(tar([*PLAIN, ("top/sub/link", SYMLINK, "../a.c")]))
    assert "leads outside" in refusal(**keys, inner="sub")


def test_the_checksum_is_checked_before_unpacking(local, refusal, monkeypatch):
    monkeypatch.delattr(unpack, "extract")
    keys = local(tar(PLAIN))
    assert f"is {SUM}, but the file's is {keys['sha256']}" in refusal(**keys | {"sha256": SUM})
    assert "there is no file" in refusal(url="gone", sha256=SUM)


BAD = {
    "a page": (b"<html>" * 200, "not a tar"),
    "empty": (b"", "not a tar"),
    "gzip alone": (gzip.compress(NOISE), "not a tar"),
    "half a gz": (tar(PLAIN)[:20_000], "truncated"),
    "no trailer": (tar(PLAIN)[:-4], "truncated"),
    "half an xz": (tar(PLAIN, "xz")[:20_000], "truncated"),
    "cut between members": (tar(PLAIN, "")[:1024], "truncated"),
    "half a zip": (zipped(PLAIN)[:20_000], "truncated"),
    "dots": (tar([("a/../../x", FILE, b"")]), "leads outside"),
    "dots in a zip": (zipped([("../x", FILE, b"")]), "leads outside"),
    "link": (tar([("a", SYMLINK, "..")]), "leads outside"),
    "link in a zip": (zipped([("a", SYMLINK, "..")]), "leads outside"),
    "link above the top": (tar([*PLAIN, ("top/l", SYMLINK, "../top/a.c")]), "leads outside"),
    "chain": (tar([("a", SYMLINK, "."), ("b", SYMLINK, "a/..")]), "leads outside"),
    "circle": (tar([("a", SYMLINK, "b"), ("b", SYMLINK, "a")]), "circle"),
    "through a link": (tar([("a", SYMLINK, ".."), ("a/x", FILE, b"")]), "both a folder and"),
    "hard link": (tar([("a", HARDLINK, "../archive")]), "leads outside"),
    "hard link through a link": (
        tar([("a", SYMLINK, ".."), ("b", HARDLINK, "a/archive")]),
        "to no file",
    ),
    "device": (tar([("a", tarfile.CHRTYPE, "")]), "a device"),
    "FIFO": (tar([("a", tarfile.FIFOTYPE, "")]), "a FIFO"),
    "FIFO in a zip": (zipped([("a", tarfile.FIFOTYPE, "")]), "a FIFO"),
    "deep": (tar([("a/" * 1500 + "x", FILE, b"")]), "nested folders"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_archive_is_refused(local, refusal, fault):
    content, message = BAD[fault]
    assert message in refusal(**local(content))


def test_absolute_paths_are_refused(home, local, refusal):
    put(home / "mine", "mine")
    path = str(home / "mine")
    for member in [(path, FILE, b"x"), ("a", SYMLINK, path), ("a", HARDLINK, path)]:
        assert "leads outside" in refusal(**local(tar([member])))
    assert (home / "mine").read_text() == "mine"


@pytest.mark.parametrize("limit", ["DOWNLOAD_BYTES", "UNPACKED_BYTES", "FILES"])
def test_limits_hold(local, refusal, repository, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    for pack in (tar, zipped):
        assert "over the limit of 1 " in refusal(**local(pack(PLAIN)))
    assert "over the limit of 1 " in refusal(**repository())


STEPS = st.sampled_from(["a", "a", "b", "b", "..", ".", "box", "mine"])
PATHS = st.lists(STEPS, min_size=1, max_size=3).map("/".join)
KINDS = st.sampled_from([FILE, FOLDER, SYMLINK, SYMLINK, HARDLINK])


@given(st.lists(st.tuples(PATHS, KINDS, PATHS), min_size=1, max_size=5))
@example([("a", SYMLINK, "../mine"), ("a", FILE, "x")])
@example([("a", SYMLINK, ".."), ("a/b", SYMLINK, "x")])
@example([("a", SYMLINK, "../box/b"), ("b", FILE, "x")])
@example([("a/b", SYMLINK, "../mine"), ("b", HARDLINK, "a/b")])
def test_no_members_write_or_point_outside(members):
    members = [
        (name, kind, text.encode() if kind == FILE else text) for name, kind, text in members
    ]
    with trees.scratch() as scratch:
        around = scratch.resolve() / "1/2/3"
        put(around / "mine", "untouched")
        put(around / "archive", tar(members, ""))
        before = {name for name, _ in trees.walk(scratch)} | {"1/2/3/result"}
        with suppress(PasslabError):
            result = unpack.extract(around / "archive", around / "box").rename(around / "result")
            for name in names(result):
                assert Path(os.path.realpath(result / name)).is_relative_to(result)
        made = {name for name, _ in trees.walk(scratch)} - before
        assert all(name.startswith(("1/2/3/box", "1/2/3/result/")) for name in made)
        assert (around / "mine").read_text() == "untouched"
        assert (around / "mine").stat().st_nlink == 1


def test_a_url_is_followed_and_its_secrets_are_not_shown(home, server, refusal, capsys):
    content = tar(PLAIN)
    put(home.parent / "private/a.tar.gz", content)
    base = f"http://ann:s3cret@{server.host}"
    message = refusal(url=f"{base}/gone?token=s3cret", sha256=SUM)
    assert "HTTP 404" in message
    assert "HTTP 401" in refusal(url=f"http://{server.host}/private/a.tar.gz", sha256=SUM)
    assert "complete message body" in refusal(url=f"{base}/short", sha256=SUM)
    with pytest.raises(ToolError, match="HTTP 503") as caught:
        unpacked(Archive(url=f"{base}/broken", sha256=SUM), home)
    assert caught.value.transient
    archive = Archive(url=f"{base}/moved/private/a.tar.gz", sha256=sha(content))
    assert names(unpacked(archive, home)) == ["a.c", "sub/run.sh"]
    assert "s3cret" not in message + capsys.readouterr().err


def git(folder, *words):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@localhost", *words]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


@pytest.fixture
def repository(home):
    folder = home / "repo"
    put(folder / "src/a.c", "$Id$\n")
    (folder / "src/a.c").chmod(0o755)
    git(folder, "init", "-q")

    def commit(submodule=None):
        git(folder, "add", ".")
        if submodule:
            git(folder, "update-index", "--add", "--cacheinfo", f"160000,{COMMIT},{submodule}")
        git(folder, "commit", "-qm", "a")
        return {"git": "repo", "commit": git(folder, "rev-parse", "HEAD").upper()}

    return commit


@pytest.mark.parametrize("protocol", [0, 2])  # the first gives no commit by its hash
def test_an_old_commit_comes_with_its_top_folder(home, repository, protocol):
    keys = repository()
    put(home / "repo/later", "")
    repository()
    put(home.parent / ".gitconfig", f"[protocol]\nversion = {protocol}\n")
    folder = unpacked(Archive(**keys), home)
    assert names(folder) == ["src/a.c"]
    assert os.access(folder / "src/a.c", os.X_OK)


def test_git_runs_no_filter_or_hook_and_spares_the_users_repository(home, repository, monkeypatch):
    put(home / "repo/.gitattributes", "* filter=mark ident export-ignore eol=crlf")
    keys = repository()
    hook = home / "reference-transaction"
    put(hook, f"#!/bin/sh\ntouch '{home}/ran'\n")
    hook.chmod(0o755)
    config = f"[core]\nhooksPath = {home}\nautocrlf = true\n[filter \"mark\"]\nsmudge = '{hook}'\n"
    put(home.parent / ".gitconfig", config)
    monkeypatch.setenv("GIT_DIR", str(home / "repo/.git"))
    before = names(home)
    assert (unpacked(Archive(**keys), home) / "src/a.c").read_bytes() == b"$Id$\n"
    assert names(home) == before


def test_a_commit_that_is_missing_or_not_whole_is_refused(home, repository, refusal):
    keys = repository(submodule="vendor/lib")
    assert f"no commit {COMMIT}" in refusal(git="repo", commit=COMMIT)
    assert "does not appear to be a git repository" in refusal(git="gone", commit=COMMIT)
    assert "vendor/lib is a submodule" in refusal(**keys)
    put(home / "repo/.gitattributes", "big filter=lfs")
    put(home / "repo/big", "version https://git-lfs.github.com/spec/v1\n")
    assert "big is in Git LFS" in refusal(**repository())
    keys = repository(submodule="vendor/lib")
    (home / "repo/out").symlink_to("..")
    assert "leads outside" in refusal(**repository())
    assert names(unpacked(Archive(**keys, inner="src"), home)) == ["a.c"]


@pytest.fixture
def sdist(tmp_path):
    """Version 1.0 is yanked and for another Python, and version 2.0 has only a wheel."""
    content = tar([*PLAIN, ("top/setup.py", FILE, b"raise SystemExit")])
    page = '<a href="../../files/my_lib-1.0.tar.gz" data-yanked data-requires-python="&lt;3">a</a>'
    page += '<a href="../../files/my_lib-2.0-py3-none-any.whl">a</a>'
    for place in (tmp_path, tmp_path / "private"):
        put(place / "files/my_lib-1.0.tar.gz", content)
        put(place / "simple/my-lib/index.html", page)
    return {"pypi": "My.Lib==1.0", "sha256": sha(content)}


def test_indexes_that_fail_or_differ_are_passed_over(home, server, sdist, monkeypatch, capsys):
    put(home / "other/my_lib-1.0.tar.gz", "another file")
    extras = [f"http://{server.host}/broken", f"http://ann:s3cret@{server.host}/private/simple"]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", " ".join(extras))
    monkeypatch.setenv("PIP_FIND_LINKS", f"gone {(home / 'other').as_uri()}")
    assert "setup.py" in names(unpacked(Archive(**sdist), home))
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Fetching My.Lib==1.0 into")


def test_what_the_index_lacks_is_named(server, sdist, refusal, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://ann:s3cret@{server.host}/private/simple")
    assert "no such version" in refusal(**sdist | {"pypi": "my-lib==3"})
    assert "wheels only" in refusal(**sdist | {"pypi": "my-lib==2"})
    assert "404" in refusal(**sdist | {"pypi": "other==1"})
    message = refusal(**sdist | {"sha256": SUM})
    assert f"is {SUM}, but the file's is {sdist['sha256']}" in message
    assert "s3cret" not in message
    monkeypatch.setenv("PIP_CERT", "gone.pem")
    assert "pip's cert" in refusal(**sdist)


def test_no_index_leaves_find_links(home, server, sdist, refusal, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{server.host}/simple")
    monkeypatch.setenv("PIP_NO_INDEX", "True")
    assert "no-index is set" in refusal(**sdist)
    monkeypatch.setenv("PIP_FIND_LINKS", "~/files")
    unpacked(Archive(**sdist), home)
    assert not server.seen


@pytest.mark.parametrize("is_trusted", [False, True])
def test_pips_proxy_is_used(home, server, sdist, monkeypatch, is_trusted):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{server.host}/simple")
    monkeypatch.setenv("PIP_PROXY", server.host)
    monkeypatch.setenv("PIP_TRUSTED_HOST", server.host * is_trusted)
    unpacked(Archive(**sdist), home)
    assert all(path.startswith("http://") for path in server.seen)


@pytest.mark.parametrize("trust", ["PIP_CERT", "PIP_TRUSTED_HOST"])
def test_pips_certificates_are_used(home, server, sdist, refusal, monkeypatch, tool, trust):
    request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out site.pem -subj /CN=site"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([tool("openssl"), *request.split()], cwd=home, check=True, capture_output=True)
    put(home / "both.pem", (home / "site.pem").read_text() + (home / "key.pem").read_text())
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=home / "site.pem")
    tls.load_cert_chain(home / "both.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{server.host}/simple")
    assert "certificate verify failed" in refusal(**sdist)
    monkeypatch.setenv(trust, str(home / "site.pem") if trust == "PIP_CERT" else server.host)
    assert "no index gave" in refusal(**sdist)
    monkeypatch.setenv("PIP_CLIENT_CERT", str(home / "both.pem"))
    unpacked(Archive(**sdist), home)


def test_settings_override_each_other_as_in_pip(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "shared"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "named/pip.conf"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    for place in ("shared/pip", ".pip", ".config/pip", "venv", "named"):
        put(tmp_path / place / "pip.conf", f"[global]\nfind_links = {place}\n[install]\nproxy=p")
        if place != "shared/pip":  # the machine's own file comes after it
            assert pip.read()["find-links"] == place
        assert pip.read()["proxy"] == "p"
    monkeypatch.setenv("PIP_FIND_LINKS", "variable")
    assert pip.read()["find-links"] == "variable"
    put(tmp_path / "named/pip.conf", "index-url = s3cret")
    with pytest.raises(PasslabError, match=r"pip\.conf is not valid for pip: \w+$"):
        pip.read()


def test_the_index_is_pips_or_else_uvs_or_else_the_default(monkeypatch):
    monkeypatch.setenv("UV_INDEX_URL", "old")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "new")
    monkeypatch.setenv("PIP_INDEX_URL", "pip")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "extra")
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        assert [one["url"] for one in pypi._sources(pip.read())] == [os.environ[name], "extra"]
        monkeypatch.delenv(name)
    assert pypi._sources(pip.read())[0]["url"].startswith("https://")
