"""The GitHub Actions workflow that `passlab init` writes."""

import importlib.metadata
import json
from pathlib import Path
from urllib.parse import urlsplit

from passlab.support.files import read_text


def workflow(source: str | None = None) -> str:
    """The workflow, installing passlab from `source` or else from where this copy came."""
    text = read_text(Path(__file__).with_name("ci_template.yml"))
    chosen = _origin() if source is None else source
    return text.replace('PASSLAB_SOURCE: ""', f"PASSLAB_SOURCE: {json.dumps(chosen)}")


def _origin() -> str:
    """The git URL and commit of this install, without credentials; empty if it has none."""
    record = json.loads(
        importlib.metadata.distribution("passlab").read_text("direct_url.json") or "{}"
    )
    url, vcs = urlsplit(record.get("url", "")), record.get("vcs_info", {})
    if url.scheme != "https" or vcs.get("vcs") != "git":
        return ""
    return f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{vcs['commit_id']}"
