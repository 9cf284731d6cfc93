"""The user's package index settings, read from where pip reads them and in its order."""

import configparser
import os
import sys
from pathlib import Path

import platformdirs

from passlab.support.errors import PasslabError
from passlab.support.files import read_text

# A later one wins, whichever file it is in.
_SECTIONS = ("global", "install", "download")


def read() -> dict[str, str]:
    """The values that are set, by the names of pip's options, such as `index-url`."""
    sections: dict[str, dict[str, str]] = {name: {} for name in _SECTIONS}
    for file in _files():
        parser = configparser.RawConfigParser()
        try:
            parser.read_string(read_text(file))
        except configparser.Error as error:  # its message quotes the line, which may be a secret
            raise PasslabError(f"{file} is not valid for pip: {type(error).__name__}") from None
        for name in filter(parser.has_section, _SECTIONS):
            sections[name] |= {_option(key): value for key, value in parser.items(name)}
    variables = {_option(key[4:]): value for key, value in os.environ.items() if key[:4] == "PIP_"}
    uv = {"index-url": os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL", "")}
    layers = (uv, *sections.values(), variables)
    return {key: value for layer in layers for key, value in layer.items() if value}


def _option(key: str) -> str:
    name = key.lower().replace("_", "-").removeprefix("--")
    return "timeout" if name == "default-timeout" else name


def _files() -> list[Path]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    shared = [*platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    own = [str(Path.home() / ".pip"), platformdirs.user_config_dir("pip")]
    folders = [*shared, *([] if named and Path(named).exists() else own), sys.prefix]
    files = [*(Path(folder, "pip.conf") for folder in folders), Path(named)]
    return [file for file in files if os.access(file, os.R_OK) and file.is_file()]
