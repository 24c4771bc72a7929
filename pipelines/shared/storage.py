"""Whole files under a path or a URI. A reader sees each one whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from pyarrow import ArrowException, fs

from gistline.pipelines.settings import is_uri
from gistline.pipelines.tables.writing import sync
from gistline.schemas.errors import UsageError, WriteError, first_sentence


@dataclass(frozen=True)
class Storage:
    """Names are relative to the address, with `/` between their parts."""

    address: str
    """An absolute path or a URI. It travels to the workers, so it holds no secret."""

    @classmethod
    def at(cls, given: str | Path) -> "Storage":
        if not is_uri(address := str(given)):
            return cls(os.path.abspath(address))
        refuse_password(address, "The output folder's URI")
        return cls(address)

    def __str__(self) -> str:
        return self.address.partition("?")[0] if is_uri(self.address) else self.address

    def names(self, folder: str) -> list[str]:
        """Of the visible files in a folder, in order."""
        with self._using() as (system, root):
            found = system.get_file_info(fs.FileSelector(f"{root}/{folder}", allow_not_found=True))
        return sorted(f.base_name for f in found if f.is_file and not f.base_name.startswith("."))

    def read(self, name: str) -> bytes | None:
        with (
            self._using() as (system, root),
            suppress(FileNotFoundError),
            system.open_input_file(f"{root}/{name}") as file,
        ):
            return bytes(file.read())
        return None

    def download(self, name: str, target: Path) -> bool:
        """False if there is no such file."""
        with self._using() as (system, root), suppress(FileNotFoundError):
            with system.open_input_file(f"{root}/{name}") as source, target.open("wb") as file:
                shutil.copyfileobj(source, file, 2**23)
            return True
        return False

    def write(self, name: str, content: bytes) -> None:
        with self._creating(name) as file:
            file.write(content)

    def upload(self, source: Path, name: str) -> None:
        with source.open("rb") as content, self._creating(name) as file:
            shutil.copyfileobj(content, file, 2**23)

    def move(self, name: str, target: str) -> None:
        with self._using() as (system, root):
            system.move(f"{root}/{name}", f"{root}/{target}")
            if system.type_name == "local":
                sync(Path(root, target).parent)

    def remove(self, name: str) -> None:
        with self._using() as (system, root), suppress(FileNotFoundError):
            system.delete_file(f"{root}/{name}")

    @contextmanager
    def _creating(self, name: str) -> Iterator[IO[bytes]]:
        """An object appears when it is closed. A file is written under a hidden name first."""
        with self._using() as (system, root):
            if system.type_name in ("s3", "gcs"):
                with system.open_output_stream(f"{root}/{name}", compression=None) as file:
                    yield file
                return
            folder = f"{root}/{name}".rpartition("/")[0]
            system.create_dir(folder)
            partial = f"{folder}/.{uuid.uuid4().hex}"
            with system.open_output_stream(partial, compression=None) as file:
                yield file
            if system.type_name == "local":
                sync(Path(partial))
        self.move(partial.removeprefix(f"{root}/"), name)

    @contextmanager
    def _using(self) -> Iterator[tuple[Any, str]]:
        try:
            yield _connect(self.address)
        except (OSError, ArrowException) as error:
            raise WriteError(f"Cannot use {self}: {first_sentence(error)}.") from None


def refuse_password(address: str, what: str) -> None:
    if is_uri(address) and re.match(r"[^/]*//[^/]*:[^/]*@", address):
        raise UsageError(
            f"{what} holds a password, which the runner would show to others. "
            "Give the workers their credentials in the environment."
        )


@cache
def _connect(address: str) -> tuple[Any, str]:
    if not is_uri(address):
        return fs.LocalFileSystem(), address
    system, root = fs.FileSystem.from_uri(address)
    return system, root.rstrip("/")
