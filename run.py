"""Run Aftertaste from a checkout, with nothing but Python. The first run sets up `.venv`.

python run.py test [PYTEST ARGUMENTS]
python run.py COMMAND ...                 any `aftertaste` command, such as `demo`
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Install the package, unless these same requirements were installed before."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(requirements + extra.encode()).hexdigest()}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    if subprocess.call([*pip, "--editable", f".{extra}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed. Mend the cause above, delete .venv and run this again.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Aftertaste needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        install("[test]")
        # The tests of a file share its trained models, so each file stays in one process.
        spread = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
        return subprocess.call([PYTHON, "-m", "pytest", *spread, *arguments[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-m", "aftertaste", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
