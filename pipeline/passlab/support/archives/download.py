"""Copies a file from a URL or a path, and fails unless it has the checksum that was asked for."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import httpx2
from unearth import Link
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import PyPIClient

from passlab.support.archives import limits
from passlab.support.archives.spec import local
from passlab.support.errors import PasslabError, ToolError

TIMEOUT_S = 180
FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError)  # the last for SOCKS


def fetch(url: str, home: Path, sha256: str, file: Path) -> None:
    try:
        if "://" not in url:
            url = local(url, home).as_uri()
        auth = MultiDomainBasicAuth(prompting=False)
        with PyPIClient(auth=auth, timeout=TIMEOUT_S, follow_redirects=True) as client:
            save(client, Link(url), sha256, file)
    except FAILURES as error:
        raise ToolError(str(error), transient=isinstance(error, httpx2.TransportError)) from None


def save(client: PyPIClient, link: Link, sha256: str, file: Path) -> None:
    if link.is_file and not link.file_path.is_file():
        raise PasslabError(f"there is no file {link.file_path}")
    # Some servers call a .tar.gz an encoded .tar, and the checksum is of the bytes as they come.
    with client.get_stream(link.url, headers={"Accept-Encoding": "identity"}) as answer:
        if not answer.is_success:
            cause = f"HTTP {answer.status_code} {answer.reason_phrase}"
            raise ToolError(cause, transient=answer.is_server_error or answer.status_code == 429)
        found = _write(answer.iter_raw(), file)
    if found != sha256:
        raise PasslabError(f"wrong checksum: `sha256` is {sha256}, but the file's is {found}")


def _write(chunks: Iterable[bytes], file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("wb") as output:
        for chunk in chunks:
            limits.check(output.tell() + len(chunk), limits.DOWNLOAD_BYTES, "bytes to download")
            digest.update(chunk)
            output.write(chunk)
    return digest.hexdigest()
