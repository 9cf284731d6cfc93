"""Downloads a project's source archive from the first of the user's indexes that has it.

The checksum says which file is meant, so an index that fails or has another is passed over.
"""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import cast
from urllib.request import getproxies, proxy_bypass

import httpx2
from unearth import Link, PackageFinder, Source
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import Fetcher, PyPIClient

from passlab.support.archives import download, settings
from passlab.support.archives.spec import local
from passlab.support.errors import PasslabError, ToolError


def fetch(pin: str, sha256: str, file: Path) -> None:
    options = settings.read()
    sources = _sources(options)
    try:
        client = _client(options, [source["url"] for source in sources])
    except (*download.FAILURES, OSError) as error:
        cause = f"pip's cert, client-cert, proxy, trusted-host or timeout cannot be used: {error}"
        raise PasslabError(cause) from None
    failures, transient = "", False
    with client:
        for source in sources:
            try:
                return _fetch_from(source, client, pin, sha256, file)
            except (*download.FAILURES, PasslabError, OSError) as error:
                failures += f"\nTried {source['url']}: {error}"
                transient |= getattr(error, "transient", isinstance(error, httpx2.TransportError))
    failures = failures or "\npip's no-index is set, and find-links is not"
    raise ToolError(f"no index gave its source archive.{failures}", transient=transient)


def _sources(options: dict[str, str]) -> list[Source]:
    links = options.get("find-links", "").split()
    folders = (link if "://" in link else str(local(link)) for link in links)
    sources: list[Source] = [{"url": url, "type": "find_links"} for url in folders]
    if not re.fullmatch("(?i)1|y|yes|t|true|on", options.get("no-index", "")):
        # Given no index, a finder has the default one.
        sources += PackageFinder(index_urls=options.get("index-url", "").split()).sources
        for url in options.get("extra-index-url", "").split():
            sources.append({"url": url, "type": "index"})
    return sources


def _client(options: dict[str, str], indexes: list[str]) -> PyPIClient:
    checked, unchecked = httpx2.create_ssl_context(), httpx2.create_ssl_context(verify=False)
    if "cert" in options:
        cert = local(options["cert"])
        checked = ssl.create_default_context(
            cafile=None if cert.is_dir() else cert, capath=cert if cert.is_dir() else None
        )
    if "client-cert" in options:
        for context in (checked, unchecked):
            context.load_cert_chain(local(options["client-cert"]))
    trusted, proxy = options.get("trusted-host", "").split(), options.get("proxy")
    mounts = {}
    for host in trusted:  # unearth's own way to these has no proxy and no client certificate
        usual = {} if proxy_bypass(host) else getproxies()
        for scheme in ("http", "https"):
            through = _with_scheme(proxy or usual.get(scheme) or usual.get("all"))
            mounts[f"{scheme}://{host}"] = httpx2.HTTPTransport(verify=unchecked, proxy=through)
    return PyPIClient(
        trusted_hosts=trusted,
        verify=checked,
        proxy=_with_scheme(proxy),
        mounts=mounts,
        auth=MultiDomainBasicAuth(prompting=False, index_urls=indexes),
        timeout=float(options.get("timeout", download.TIMEOUT_S)),
        follow_redirects=True,
    )


def _with_scheme(proxy: str | None) -> str | None:
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _fetch_from(source: Source, client: PyPIClient, pin: str, sha256: str, file: Path) -> None:
    finder = PackageFinder(cast(Fetcher, client), ignore_compatibility=True)
    finder.sources = [source]
    with _warnings() as warnings:
        links = [package.link for package in finder.find_matches(pin, allow_yanked=True)]
        reasons = "; ".join(record.getMessage() for record in warnings)
    failure: PasslabError = ToolError(
        "that version has wheels only" if links else reasons or "no such version",
        transient="Server Error" in reasons,
    )
    archives = (link for link in links if not link.is_wheel)
    for link in sorted(archives, key=lambda link: not _claims(link, sha256)):
        try:
            return download.save(client, link, sha256, file)
        except PasslabError as error:
            failure = error
    raise failure


def _claims(link: Link, sha256: str) -> bool:
    return sha256 in (link.hash_option or {}).get("sha256", [])


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """Why unearth passed over a page, which it would otherwise print."""
    logger, kept = logging.getLogger("unearth"), BufferingHandler(1000)
    kept.setLevel(logging.WARNING)
    propagates, logger.propagate = logger.propagate, False
    logger.addHandler(kept)
    try:
        yield kept.buffer
    finally:
        logger.removeHandler(kept)
        logger.propagate = propagates
