"""How this user reaches conda-forge: by conda's and mamba's settings, or else rattler's and pixi's.

Only the client knows a mirror's address. Packages keep conda-forge's, so no password is stored.
"""

import base64
import json
import os
from collections.abc import Iterator
from os.path import expandvars
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import rattler
from pydantic import BaseModel

from passlab.support import yamlfile
from passlab.support.redaction import without_secrets

NAME = "conda-forge"
ORIGIN = rattler.Channel(NAME).base_url
# As conda and mamba read them: a later one wins.
_FOLDERS = (
    *("/etc/conda", "/var/lib/conda", "$CONDA_EXE/../..", "$CONDA_ROOT", "$MAMBA_ROOT_PREFIX"),
    *("$XDG_CONFIG_HOME/conda", "~/.config/conda", "~/.conda", "$XDG_CONFIG_HOME/mamba"),
    *("~/.config/mamba", "~/.mamba", "~", "$CONDA_PREFIX"),
)
_FILES = (".condarc", "condarc", "condarc.d", ".mambarc")
PLACES = [*(f"{folder}/{file}" for folder in _FOLDERS for file in _FILES), "$CONDARC", "$MAMBARC"]


class _Condarc(BaseModel):
    channel_alias: str = ""
    custom_channels: dict[str, str] = {}
    mirrored_channels: dict[str, tuple[str, ...]] = {}
    proxy_servers: dict[str, str | None] = {}
    ssl_verify: str = "true"


def routes() -> Iterator[tuple[str, str, rattler.Client]]:
    """Each way to try, in order: its description, the channel to ask for, and a client."""
    conda, config = _condarc(), rattler.Config.load_from_default_locations("pixi")
    base = conda.custom_channels.get(NAME) or os.getenv("CONDA_CHANNEL_ALIAS", conda.channel_alias)
    mirrors = conda.mirrored_channels.get(NAME) or (base and [f"{base.rstrip('/')}/{NAME}"])
    pixis = {origin.rstrip("/") + "/": urls for origin, urls in config.mirrors.items()}
    exempt = [*config.proxy_non_proxy_hosts, *getproxies().get("no", "").split(",")]
    config.set("proxy-config.non-proxy-hosts", json.dumps(exempt))
    if conda.ssl_verify.lower() in ("false", "no", "off", "0", "<false>"):
        config.set("tls-no-verify", "true")
    trusted = Path(expandvars(conda.ssl_verify)).expanduser()
    trust = {"SSL_CERT_DIR" if trusted.is_dir() else "SSL_CERT_FILE": str(trusted)}
    proxies = {"http": config.proxy_http, "https": config.proxy_https}
    for mirror in mirrors or pixis.get(ORIGIN) or [ORIGIN]:
        url = urlsplit(expandvars(mirror).rstrip("/") + "/")
        login, _, host = url.netloc.rpartition("@")
        shown = address = url._replace(netloc=host).geturl()
        config.set("mirrors", json.dumps({ORIGIN: [address]}))
        for scheme, pixi in proxies.items():
            given = map(conda.proxy_servers.get, [f"{scheme}://{url.hostname}", scheme])
            choices = [*given, *map(getproxies().get, [scheme, "all"]), pixi]
            if proxy := expandvars(next(filter(None, choices), "")):
                config.set(f"proxy-config.{scheme}", proxy if "://" in proxy else f"http://{proxy}")
                if scheme == url.scheme and not (proxy_bypass(host) or url.hostname in exempt):
                    shown += f" through the proxy {proxy}"
        basic = {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"}
        with patch.dict(os.environ, trust if trusted.exists() else {}):  # rattler has no other way
            client = rattler.Client.from_config(config, headers=basic if login else None)
        yield without_secrets(shown), address if url.scheme == "file" else NAME, client


def _condarc() -> _Condarc:
    merged = yamlfile.Document(Path(".condarc"))
    named = (name for name in map(expandvars, PLACES) if name and name[0] != "$")
    places = (Path(os.path.normpath(name)).expanduser() for name in named)
    for place in filter(lambda place: os.access(place, os.R_OK), places):
        files = filter(Path.is_file, [place, *sorted(place.glob("*.y*ml"))])
        for found in map(yamlfile.read, files):
            found.data = {key: value for key, value in found.data.items() if value}
            merged.overlay(found)
    return merged.parse(_Condarc)
