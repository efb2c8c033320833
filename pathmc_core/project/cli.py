"""The `pathmc-workbench` command."""

import os
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def main() -> None:
    serve(sys.argv[1:])


def serve(flags: list[str]) -> None:
    """Run the app, passing Streamlit's flags on."""
    # A wheel carries the app inside the package; a checkout has it beside.
    folder = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent
    # -P keeps files in the current folder from standing in for modules.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(folder / "app.py"), *flags]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)
