"""The Snakemake workflow: its rules, the jobs that they start, and the results that those write."""

from pathlib import Path

RULES = str(Path(__file__).with_name("rules.smk"))


def starter() -> Path:
    """The folder with the Snakefile, config, profiles and corpus that a new project starts from.

    A wheel carries them inside the package; in a checkout they are the repository's own.
    """
    package = Path(__file__).parents[1]
    return package / "starter" if (package / "starter").is_dir() else package.parents[1]
