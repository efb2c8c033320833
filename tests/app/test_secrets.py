import os
import socket
import subprocess
import sys

import pytest

from tests.app.conftest import ROOT


@pytest.mark.parametrize("text", ['\ufeff[auth]\nclient_secret = "a"', '[auth]\nclient_secret = "a\\q"'])
def test_secrets_that_cannot_be_read_stop_the_server(tmp_path, text):
    secrets = tmp_path / "secrets.toml"
    secrets.write_text(text, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--secrets.files={secrets}", f"--server.port={port}", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", "app.py", *flags]
    environment = os.environ | {"PATHMC_HOME": str(tmp_path)}
    ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert ended.returncode != 0
    assert "will not run without its login" in ended.stdout + ended.stderr
