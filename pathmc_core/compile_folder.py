"""PyTensor keeps compiled code in the home folder, and cannot be imported where that is read-only or missing."""

import atexit
import os
import shlex
import shutil
import tempfile
from pathlib import Path


def ensure_compile_folder() -> None:
    """To be called before PyTensor is imported. Worker processes inherit the choice."""
    flags, home = os.environ.get("PYTENSOR_FLAGS", ""), Path(os.path.expanduser("~"))  # noqa: PTH111
    usual = home / ".pytensor"
    if os.name == "nt" or "compiledir" in flags or os.access(usual if os.path.lexists(usual) else home, os.W_OK):
        return
    # Compiled code is run when it is loaded, so the folder is a new one that nobody else can write to.
    folder = tempfile.mkdtemp(prefix="pathmc-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PYTENSOR_FLAGS"] = ",".join(filter(None, [flags, f"base_compiledir={shlex.quote(folder)}"]))
