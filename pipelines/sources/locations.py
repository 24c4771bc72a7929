"""Find the files that paths, folders, globs and URIs name, and open them."""

import glob
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from gistline.pipelines.settings import Hints
from gistline.schemas.errors import GistlineError, first_sentence
from gistline.schemas.fields import repair

_URI = re.compile(r"([a-z][a-z0-9+]+://)((?:[^/?]*@)?)([^?]*)(\?.*)?", re.S)
_BEAMS_AZURE = re.compile(r"^azfs://([^/]+)/([^/]+)")


@dataclass(frozen=True)
class InputFile:
    name: str
    """An absolute path, or a URI without its secrets."""
    path: str
    size: int | None
    """None for a pipe."""
    modified: int | None
    hints: Hints
    system: Any = None
    """A pyarrow file system, or None for this machine's."""

    def open(self) -> IO[bytes]:
        if self.system is None:
            return open(self.path, "rb")
        return cast(IO[bytes], self.system.open_input_file(self.path))


def find_files(inputs: Iterable[str | Path], hints: Hints | None = None) -> list[InputFile]:
    """A folder stands for the visible files below it."""
    files: dict[str, InputFile] = {}
    for given in map(str, inputs):
        uri = _URI.fullmatch(given)
        found = _remote(uri, hints or Hints()) if uri else _local(given, hints or Hints())
        files |= {file.name: file for file in found}
    return list(files.values())


def _local(given: str, hints: Hints) -> list[InputFile]:
    matches = [given] if os.path.exists(given) else sorted(glob.glob(given, recursive=True))
    if not matches:
        raise _nothing_at(given)
    paths = [
        path
        for match in map(Path, matches)
        for path in (sorted(match.rglob("*")) if match.is_dir() else [match])
        if not path.is_dir() and path.exists() and is_visible(path.relative_to(match).parts)
    ]
    if not paths:
        raise GistlineError(f"The folder {given} holds no files.")
    return [_described(path, hints) for path in paths]


def _described(path: Path, hints: Hints) -> InputFile:
    facts = path.stat()
    size = facts.st_size if stat.S_ISREG(facts.st_mode) else None
    return InputFile(repair(os.path.abspath(path)), str(path), size, facts.st_mtime_ns, hints)


def _remote(uri: re.Match[str], hints: Hints) -> list[InputFile]:
    from fsspec.utils import glob_translate
    from pyarrow import ArrowException, fs

    scheme, user, place, options = uri.groups("")
    # Azure's user is the container. Anyone else's is half of a credential.
    host = scheme + (user if scheme.startswith("abfs") and ":" not in user else "")
    shown = host + place
    fixed = re.sub(r"/[^/]*[*\[].*", "", place)
    address = _BEAMS_AZURE.sub(r"abfs://\2@\1.dfs.core.windows.net", scheme + user + fixed)
    try:
        system, root = fs.FileSystem.from_uri(address.replace(" ", "%20") + options)
        found = [system.get_file_info(root)]
        if found[0].type == fs.FileType.Directory:
            found = system.get_file_info(fs.FileSelector(root, recursive=True))
    except (ArrowException, OSError, ImportError) as error:
        cause = first_sentence(error)
        for secret in filter(None, (user, options[1:])):
            cause = cause.replace(secret, "")
        raise GistlineError(f"Cannot open {shown}: {cause}.") from None
    wanted = re.compile(glob_translate(place[len(fixed) :].strip("/") or "**"))
    files = []
    for file in sorted((file for file in found if file.is_file), key=lambda file: file.path):
        parts = [part for part in file.path[len(root) :].split("/") if part]
        ways = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        if is_visible(parts) and (fixed == place or any(map(wanted.match, ways))):
            name = "/".join([host + fixed.rstrip("/"), *parts])
            files.append(InputFile(name, file.path, file.size, file.mtime_ns, hints, system))
    if not files:
        raise _nothing_at(shown)
    return files


def is_visible(parts: Iterable[str]) -> bool:
    """Not hidden, and not the litter of macOS, Excel or Spark."""
    return not any(p.startswith((".", "~$")) or p in ("__MACOSX", "_SUCCESS") for p in parts)


def _nothing_at(given: str) -> GistlineError:
    is_glob = glob.has_magic(given)
    return GistlineError(f"No file matches {given}." if is_glob else f"{given} does not exist.")
