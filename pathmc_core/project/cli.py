"""The `pathmc-workbench` command."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.errors import PathError, ProjectError
from pathmc_core.project.reading_flags import add_reading_flags, as_flags, reading_options

PACKAGE = Path(__file__).parents[1]
USAGE = """\
pathmc-workbench [Streamlit's flags]    Run the app; for example --server.port=8600
pathmc-workbench report --help          Repeat a project's report without a browser
"""


def main() -> None:
    match sys.argv[1:]:
        case ["report", *arguments]:
            report(arguments)
        case ["-h" | "--help"]:
            sys.stdout.write(USAGE)
        case flags:
            serve(flags)


def report(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="pathmc-workbench report", description="Write a project's report. The project itself is not changed."
    )
    parser.add_argument("project", help="a .pathmc file, or the id in a saved project's link")
    parser.add_argument("--data", type=Path, help="a newer data file, to which the steps and models are applied")
    parser.add_argument(
        "--join",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="a newer file in place of the one that a step joins; once for each",
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("report.html"), help="default: report.html")
    parser.add_argument("--title", help="in place of the report's own")
    add_reading_flags(parser)
    given = parser.parse_args(arguments)
    answers = reading_options(given)
    if answers != ReadOptions() and not given.data:
        parser.error("the flags on how to read a file need --data")
    try:
        joined = {old: Path(new) for old, new in given.join}
        _write_report(given.project, given.data, answers, joined, given.title, given.output)
    except AmbiguousFileError as error:
        choices = (f"\n- {choice.label}\n    {as_flags(choice.options)}" for choice in error.choices)
        sys.exit(f"{error.question} Run the command again with the flags of your answer.{''.join(choices)}")
    except PathError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}.")


def _write_report(
    source: str, data: Path | None, answers: ReadOptions, joined: dict[str, Path], title: str | None, output: Path
) -> None:
    # Imported here so that starting the app does not load the core twice.
    from pathmc_core.project.archive import pack
    from pathmc_core.project.edits import update_report
    from pathmc_core.project.records import TOKEN_PATTERN
    from pathmc_core.project.repeat import repeat
    from pathmc_core.project.reporting import finding, project_report
    from pathmc_core.project.store import Store, default_home
    from pathmc_core.project.workspace import Workspace

    if output.resolve() in (file.resolve() for file in (Path(source), data, *joined.values()) if file):
        raise ProjectError(f"The report would overwrite {output}. Give it another name.")
    content = pack(Store(default_home()), source) if re.match(TOKEN_PATTERN, source) else Path(source).read_bytes()
    with TemporaryDirectory() as scratch:
        workspace = Workspace(Store(Path(scratch)))
        project = repeat(workspace, content, data, answers, joined)
        if title is not None:
            project = update_report(project, title=title)
        output.write_text(project_report(workspace, project), encoding="utf-8")
        if missing := sum(not finding(workspace, project, pin).answered for pin in project.report.pins):
            raise ProjectError(f"{output} is written, but {missing} of its questions have no answer. It says why.")


def serve(flags: list[str]) -> None:
    """Run the app, passing Streamlit's flags on."""
    # A wheel carries the app inside the package; a checkout has it beside.
    folder = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent
    # -P keeps files in the current folder from standing in for modules.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(folder / "app.py"), *flags]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)
