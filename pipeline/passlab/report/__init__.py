"""The HTML report. It is drawn from a results folder alone, and replaces an older one whole."""

from collections.abc import Sequence
from pathlib import Path


def render(
    results_dir: Path,
    *,
    output: Path | None = None,
    history: Path | None = None,
    baselines: Sequence[str] = (),
    programs: Sequence[str] = (),
    labels: Sequence[str] = (),
    paper: bool = False,
) -> Path:
    """Draw the report, and return its first page. The options are those of `passlab report`."""
    # Imported here so that the package's lighter modules can be used without matplotlib.
    from passlab.model import schema
    from passlab.report import assembly, gate_output, redraw, site
    from passlab.report.study import studies
    from passlab.results.history import read as read_history
    from passlab.results.reader import load

    results = load(results_dir)
    # The first release stored too little to judge again, and its warnings say all this already.
    if "settings" in results.manifest.get("comparison", ()):
        results.manifest["warnings"] = gate_output.as_sentences(results)
    names = redraw.read_labels(labels, results.manifest)
    results = redraw.narrowed(results, baselines, programs)
    commits = read_history(history) if history else []
    output = output or results_dir / schema.REPORT_DIR
    with site.publishing(output, paper=paper) as pages:
        assembly.assemble(pages, results_dir, results.manifest, studies(results, names), commits)
    return output / "index.html"


def render_history(history: Path, output: Path) -> Path:
    from passlab.report import assembly, site
    from passlab.results.history import read

    with site.publishing(output, paper=False) as pages:
        assembly.assemble_history(pages, read(history))
    return output / "index.html"
