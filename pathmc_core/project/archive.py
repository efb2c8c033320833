"""A project as one file: a zip of its record (JSON), uploads, tables (Parquet) and posteriors (NetCDF)."""

import zlib
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import h5py
import msgspec
import pyarrow.parquet as pq
from msgspec.structs import replace

from pathmc_core.data.limits import MAX_BYTES
from pathmc_core.errors import PathError, ProjectError
from pathmc_core.project.records import MAX_RECORD_BYTES, Project, damaged, decode_project, digest, new_token
from pathmc_core.project.store import RECORD, Store
from pathmc_core.project.tab import with_held_changes
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.registry import question_from_json

SUFFIX = ".pathmc"
MAX_UNPACKED_BYTES = 4 * 2**30
MOST_COMPRESSION = 20


def pack(store: Store, project_id: str) -> bytes:
    project = with_held_changes(store, project_id)
    packed = BytesIO()
    # The id opens the project on this server and the owner names a person, so neither travels.
    record = msgspec.json.encode(replace(project, id=new_token(), owner=None))
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORD, msgspec.json.format(record))
        for name in sorted(project.files()):
            archive.writestr(name, store.read(project_id, name))
    return packed.getvalue()


def unpack(workspace: Workspace, content: bytes, owner: str | None = None) -> Project:
    """Save a project file as a new project, if the whole of it can be read."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            project = replace(_checked_record(archive), owner=owner)
            project = workspace.store.create(project, lambda name: _checked_file(name, _read(archive, name)))
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise ProjectError(
            f"This is not a whole project file. Choose a {SUFFIX} file downloaded from the Projects page."
        ) from error
    try:
        _check_results(workspace, project)
    except BaseException:
        workspace.store.delete(project.id)
        raise
    return workspace.store.load(project.id)


def _check_results(workspace: Workspace, project: Project) -> None:
    try:
        for name in project.variants:
            workspace.fitted(project, name)
        for pin in project.report.pins:
            question_from_json(pin.question)
    except PathError as error:
        raise damaged(str(error).rstrip(".")) from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged("a saved result cannot be read") from error


def _read(archive: ZipFile, name: str) -> bytes:
    """No more than the entry's stated size is ever unpacked, which `ZipFile.read` does not promise."""
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size + 1)


def _checked_record(archive: ZipFile) -> Project:
    entries = archive.infolist()
    if RECORD not in archive.namelist() or any(e.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for e in entries):
        raise BadZipFile
    _check_size(sum(entry.file_size for entry in entries))
    if any(entry.file_size > MAX_BYTES + MOST_COMPRESSION * entry.compress_size for entry in entries):
        raise damaged("one of its files unpacks to far more than any table or fit would")
    if archive.getinfo(RECORD).file_size > MAX_RECORD_BYTES:
        raise damaged("its record is too large")
    project = decode_project(_read(archive, RECORD))
    if sorted(archive.namelist()) != sorted(project.files() | {RECORD}):
        raise damaged("its files are not those that it lists")
    if project.fits and project.data is None:
        raise damaged("it has fits but no data")
    return project


def _checked_file(name: str, content: bytes) -> bytes:
    token, kind = name.split(".")
    try:
        if kind == "parquet":
            _check_size(_table_bytes(content))
        elif kind == "nc":
            _check_size(_posterior_bytes(content))
        elif digest(content) != token:
            raise damaged("its data file has been altered")
    except (OSError, ValueError, KeyError) as error:
        raise damaged("a saved result cannot be read") from error
    return content


def _table_bytes(content: bytes) -> int:
    table = pq.read_metadata(BytesIO(content))
    groups = [table.row_group(index) for index in range(table.num_row_groups)]
    return sum(max(group.total_byte_size, 8 * group.num_rows * group.num_columns) for group in groups)


def _posterior_bytes(content: bytes) -> int:
    """The size when loaded. NetCDF is HDF5, whose links and datasets can name any file on this computer."""
    with h5py.File(BytesIO(content)) as file:
        names: list[str] = []
        file.visit_links(names.append)
        if all(isinstance(file.get(name, getlink=True), h5py.HardLink) for name in names):
            arrays = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
            if not any(array.external or array.is_virtual for array in arrays):
                return sum(array.nbytes for array in arrays)
    raise damaged("it points to files outside itself")


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ProjectError(
            f"This project would unpack to more than {MAX_UNPACKED_BYTES >> 30} GB, the most that the app opens. "
            "Remove some of its models or rows, and download it again."
        )
