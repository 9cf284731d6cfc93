"""Fetching through a user's mirrors and proxies: here a tiny channel and a proxy, on loopback."""

import base64
import functools
import hashlib
import http.server
import io
import json
import os
import ssl
import subprocess
import tarfile
import threading
from urllib.parse import urlsplit

import pytest

from passlab.support import mirrors, toolchains
from passlab.support.errors import ToolError
from tests.workflow.projects import write

PACKAGE = {"name": "actionlint", "version": "0.1", "build": "tiny", "build_number": 0}
FILE = "actionlint-0.1-tiny.tar.bz2"
LOGIN = "Basic " + base64.b64encode(b"ann:s3cret@!").decode()


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves the channel under any path but /empty. As a proxy it answers by itself."""

    def translate_path(self, path):
        self.server.seen.append((path, self.headers))
        is_empty = urlsplit(path).path.startswith("/empty")
        return super().translate_path("none" if is_empty else path[path.index("/conda-forge/") :])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, empty_cache):
    """A user with no settings."""
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "PIXI", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PASSLAB_ACTIONLINT", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "a home"))
    monkeypatch.setattr(mirrors, "PLACES", [one for one in mirrors.PLACES if one[0] != "/"])
    return tmp_path / "a home"


@pytest.fixture
def channel(tmp_path):
    folder = tmp_path / "channel/conda-forge"
    write(folder, {"noarch/repodata.json": "{}", "linux-64/repodata.json": ""})
    paths = {"paths_version": 1, "paths": [{"_path": "bin/actionlint", "path_type": "hardlink"}]}
    files = {"bin/actionlint": "tiny", "info/index.json": PACKAGE, "info/paths.json": paths}
    with tarfile.open(folder / "linux-64" / FILE, "w:bz2") as archive:
        for name, content in files.items():
            entry, data = tarfile.TarInfo(name), json.dumps(content).encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    sha256 = hashlib.sha256((folder / "linux-64" / FILE).read_bytes()).hexdigest()
    record = PACKAGE | {"subdir": "linux-64", "sha256": sha256}
    write(folder, {"linux-64/repodata.json": json.dumps({"packages": {FILE: record}})})
    return folder.parent


@pytest.fixture
def serve(channel):
    servers = []

    def start(tls=None):
        handler = functools.partial(Handler, directory=channel)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def fetch():
    assert toolchains.identity("actionlint") == ["actionlint-0.1-tiny"]


def failure():
    with pytest.raises(ToolError) as raised:
        fetch()
    return str(raised.value)


def configure(home, monkeypatch, settings, **values):
    """Names in capitals are variables, and the others are files under `home`."""
    for name, text in settings.items():
        for key, value in (values | {"HOME": home}).items():
            text = text.replace(key, str(value))
        monkeypatch.setenv(name, text) if name.isupper() else write(home, {name: text})


ALIAS, WRONG = "channel_alias: URL\n", "channel_alias: URL/empty\n"
PIXI = f'[mirrors]\n"{mirrors.ORIGIN.rstrip("/")}" = ["URL/conda-forge"]\n'


@pytest.mark.parametrize(
    "settings",
    [
        {".condarc": "\ufeffchannels: [other]\r\nproxy_servers:\r\nchannel_alias: URL/\r\n"},
        {".condarc": WRONG + "custom_channels: {conda-forge: URL, other: URL/empty}"},
        {".mambarc": "mirrored_channels: {conda-forge: [URL/empty, URL/conda-forge]}"},
        {".config/conda/condarc.d/site.yaml": ALIAS, ".condarc": "# nothing"},
        {".conda/.condarc": WRONG, ".condarc": ALIAS},
        {".condarc": WRONG, "mine": ALIAS, "CONDARC": "HOME/mine"},
        {"forge/.condarc": ALIAS, "CONDA_EXE": "HOME/forge/bin/conda"},
        {".condarc": WRONG, "CONDA_CHANNEL_ALIAS": "URL"},
        {".condarc": "channel_alias: ${SITE}", "SITE": "URL"},
        {".pixi/config.toml": PIXI},
        {".config/rattler/config.toml": PIXI},
        {".pixi/config.toml": PIXI.replace("URL", "URL/empty"), ".condarc": ALIAS},
    ],
    ids=" ".join,
)
def test_the_users_mirror_is_used(home, monkeypatch, serve, settings):
    mirror = serve()
    configure(home, monkeypatch, settings, URL=f"http://{mirror.host}")
    fetch()
    assert mirror.seen[-1][0] == f"/conda-forge/linux-64/{FILE}"


def test_an_unset_or_empty_variable_names_no_file(home, monkeypatch):
    write(home, {"a/.condarc": "[", "a/b/config.yaml": "["})
    monkeypatch.chdir(home / "a/b")
    monkeypatch.setenv("CONDARC", "")
    assert [route for route, *_ in mirrors.routes()] == [mirrors.ORIGIN]


def test_a_mirror_may_be_a_folder(monkeypatch, channel):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", channel.as_uri())
    fetch()


@pytest.mark.parametrize(
    ("settings", "is_used"),
    [
        ({"HTTP_PROXY": "http://VIA"}, True),
        ({".condarc": "proxy_servers: {http: $SITE}", "SITE": "http://VIA"}, True),
        ({"ALL_PROXY": "VIA"}, True),
        ({".condarc": "proxy_servers: {http: 'http://VIA'}", "HTTP_PROXY": "URL"}, True),
        ({".condarc": "proxy_servers: {'http://127.0.0.1': 'http://VIA', http: URL}"}, True),
        ({".pixi/config.toml": "proxy-config.http = 'http://VIA'"}, True),
        ({"HTTP_PROXY": "http://VIA", "NO_PROXY": "localhost, 127.0.0.1"}, False),
        ({".condarc": "proxy_servers: {https: 'http://VIA'}"}, False),
    ],
)
def test_the_users_proxy_is_used(home, monkeypatch, serve, settings, is_used):
    mirror, proxy = serve(), serve()
    settings = settings | {"CONDA_CHANNEL_ALIAS": "URL"}
    via = f"ann:s3cret%40!@{proxy.host}"
    configure(home, monkeypatch, settings, URL=f"http://{mirror.host}", VIA=via)
    fetch()
    assert (bool(proxy.seen), bool(mirror.seen)) == (is_used, not is_used)
    assert all(headers["Proxy-Authorization"] == LOGIN for _, headers in proxy.seen)
    assert (proxy.host in next(mirrors.routes())[0]) == is_used


def test_a_mirrors_login_is_sent_and_not_stored(monkeypatch, serve, empty_cache):
    mirror = serve()
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://ann:s3cret%40!@{mirror.host}/t/s3cret")
    fetch()
    assert {headers["Authorization"] for _, headers in mirror.seen} == {LOGIN}
    assert all(path.startswith("/t/s3cret/conda-forge/") for path, _ in mirror.seen)
    assert "127.0.0.1" not in toolchains.describe("actionlint")
    stored = filter(os.path.isfile, empty_cache.rglob("*"))
    assert not [file for file in stored if b"s3cret" in file.read_bytes()]


def test_a_failure_names_each_mirror_and_the_proxy_but_no_secret(home, monkeypatch, serve):
    host, proxy = serve().host, serve().host
    urls = [f"http://ann:s3cret@{host}/empty/a", f"http://{host}/empty/t/s3cret/b"]
    write(home, {".condarc": f"mirrored_channels: {{conda-forge: {urls}}}"})
    monkeypatch.setenv("http_proxy", f"ann:s3cret@{proxy}")
    message = failure()
    assert f"http://{host}/empty/a/ through the proxy {proxy}" in message
    assert f"http://{host}/empty/t/***/b/" in message
    assert "s3cret" not in message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("proxy_servers: http://ann:s3cret@URL", ".condarc:2: proxy_servers: expected"),
        ("proxy_servers: [", ".condarc:2: "),
        ("proxy_servers: {http: 'http://ann:s3cret/s3cret@URL'}", "setting cannot be used"),
    ],
)
def test_a_broken_setting_is_refused_without_its_password(home, monkeypatch, serve, text, said):
    configure(
        home, monkeypatch, {".condarc": f"channel_alias: http://URL\n{text}"}, URL=serve().host
    )
    message = failure()
    assert said in message
    assert "s3cret" not in message


@pytest.mark.parametrize("verify", ["false", "~/site.pem"])
def test_a_sites_own_certificate_needs_ssl_verify(home, monkeypatch, serve, tool, verify):
    home.mkdir()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out site.pem -subj /CN=site"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([tool("openssl"), *request.split()], cwd=home, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(home / "site.pem", home / "key.pem")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"https://{serve(tls).host}")
    assert "certificate" in failure()
    write(home, {".condarc": f"ssl_verify: {verify}"})
    fetch()
