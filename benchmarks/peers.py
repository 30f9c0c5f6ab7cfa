"""Other tools to measure against, each from PyPI in an environment of its own under benchmarks/.work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

WORK = Path(__file__).resolve().parent / ".work"

# Without statsmodels and the bound on pandas, NannyML and Evidently install but fail to import.
REQUIREMENTS = {
    "evidently": ("evidently", "pandas<3.1", "pyarrow", "psycopg[binary]"),
    "nannyml": ("nannyml", "statsmodels", "psycopg[binary]"),
    "polars": ("polars", "polars-ds", "connectorx", "pyarrow", "numpy"),
    "scikit-learn": ("scikit-learn", "pandas", "pyarrow", "psycopg[binary]"),
}

_OLDER_PYTHONS = {"nannyml": "3.11"}
"""For those that do not install on this one."""

_NO_TELEMETRY = (
    "DO_NOT_TRACK",
    "EVIDENTLY_DISABLE_TELEMETRY",
    "ITERATIVE_DO_NOT_TRACK",
    "NML_DISABLE_USAGE_LOGGING",
    "NML_DISABLE_USER_ANALYTICS",
)


def python_of(peer: str) -> Path:
    """The interpreter that has a peer, which is installed on first use.

    It also turns telemetry off for every process that this one starts, so that no caller can forget to.
    """
    os.environ.update(dict.fromkeys(_NO_TELEMETRY, "1"))
    folder, wanted = WORK / peer, "\n".join(REQUIREMENTS[peer])
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {peer} into {folder}", file=sys.stderr)
        _uv("venv", "--clear", "--python", _OLDER_PYTHONS.get(peer, sys.executable), folder)
        _uv("pip", "install", "--compile-bytecode", "--python", python, *REQUIREMENTS[peer])
        installed.write_text(wanted)
    return python


def version_of(peer: str) -> str:
    code = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))"
    return subprocess.check_output([python_of(peer), "-c", code, peer], text=True).strip()


def _uv(*arguments: str | Path) -> None:
    # `uv run` names its own executable in UV, which covers the one that make installs.
    uv = os.environ.get("UV") or shutil.which("uv")
    if not uv:
        sys.exit("Installing a peer needs uv. Run this with `uv run`.")
    subprocess.run([uv, "--quiet", *arguments], check=True)
