"""Find a set's files, in a folder, in a tarball, or by name on ``LHAPDF_DATA_PATH``."""

import lzma
import os
import re
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bayes_pdf.errors import InputError

MAX_FILE_BYTES = 64 * 2**20
MAX_ARCHIVE_BYTES = 2**30
MAX_ARCHIVE_ENTRIES = 20_000

_ARCHIVE_ENDINGS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar")


@dataclass(frozen=True, eq=False)
class SetFile:
    """A file on disk, which is read when it is needed, or one that an archive held."""

    path: Path
    """For a file from an archive, the archive's path followed by the path inside it."""
    content: bytes | None = None

    def read(self) -> bytes:
        if self.content is not None:
            return self.content
        try:
            _check_file_size(self.path, self.path.stat().st_size)
            return self.path.read_bytes()
        except OSError as error:
            raise InputError(f"{self.path}: cannot read it: {error.strerror}.") from error


@dataclass(frozen=True)
class SetFiles:
    name: str
    info: SetFile
    members: Mapping[int, SetFile]


def find_set(source: str | os.PathLike[str]) -> SetFiles:
    """The files of the one set that ``source`` holds or names."""
    path = Path(source).expanduser()
    try:
        path = _locate(path)
        if path.suffix == ".info":
            files = [SetFile(path), *map(SetFile, path.parent.glob("*.dat"))]
        elif path.is_dir():
            files = [SetFile(file) for file in path.iterdir() if _belongs_to_a_set(file.name)]
        else:
            files = _read_archive(path)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from error

    infos = [file for file in files if file.path.suffix == ".info"]
    if len(infos) != 1:
        found = ", ".join(sorted(file.path.name for file in infos)) or "none"
        raise InputError(f"{path}: an LHAPDF set has one .info file; found {found}.")
    stem = infos[0].path.with_suffix("")
    member_path = re.compile(re.escape(str(stem)) + r"_(\d{4})\.dat")
    members = {
        int(match[1]): file for file in files if (match := member_path.fullmatch(str(file.path)))
    }
    if 0 not in members:
        raise InputError(f"{path}: the central member, {stem.name}_0000.dat, is missing.")
    return SetFiles(stem.name, infos[0], members)


def _locate(path: Path) -> Path:
    folders = [part for part in os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep) if part]
    candidates = [path] + [
        Path(folder).expanduser() / f"{path}{ending}"
        for folder in folders
        for ending in ("", *_ARCHIVE_ENDINGS)
    ]
    for candidate in candidates:
        if candidate.exists():
            return candidate
    searched = f"holds no such set ({', '.join(folders)})" if folders else "is not set"
    raise InputError(
        f"{path}: no such folder or tarball, and LHAPDF_DATA_PATH {searched}."
        " Sets are published at https://lhapdf.hepforge.org/pdfsets."
    )


def _belongs_to_a_set(name: str) -> bool:
    # macOS puts a ._ file of attributes beside each file that it archives.
    return name.endswith((".info", ".dat")) and not name.startswith("._")


def _check_file_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: {size / 2**20:.0f} MiB is above the limit of"
            f" {MAX_FILE_BYTES / 2**20:.0f} MiB for one file of a set."
        )


def _check_archive_size(path: Path, size: int, entries: int = 0) -> None:
    if size > MAX_ARCHIVE_BYTES or entries > MAX_ARCHIVE_ENTRIES:
        raise InputError(
            f"{path}: a tarball is read in memory, up to {MAX_ARCHIVE_BYTES / 2**20:.0f} MiB"
            f" unpacked and {MAX_ARCHIVE_ENTRIES} entries. Unpack it and give the folder."
        )


def _read_archive(path: Path) -> list[SetFile]:
    _check_archive_size(path, path.stat().st_size)
    files, unpacked = {}, 0
    try:
        with tarfile.open(path) as archive:
            for count, entry in enumerate(archive, 1):
                inner = PurePosixPath(entry.name.lstrip("/"))
                # The header states the size, so nothing too large is ever unpacked.
                unpacked += entry.size
                _check_file_size(path / inner, entry.size)
                _check_archive_size(path, unpacked, count)
                wanted = entry.isfile() and _belongs_to_a_set(inner.name)
                if wanted and (stream := archive.extractfile(entry)):
                    files[inner] = SetFile(path / inner, stream.read())
            # The checksum is only compared once the padding after the last entry has been read.
            archive.fileobj.read(MAX_FILE_BYTES)
    except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise InputError(
            f"{path}: not a tarball, or a damaged or truncated one ({cause})."
            " Give a set's folder, its .tar.gz file or its name."
        ) from error
    return list(files.values())
