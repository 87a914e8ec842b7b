"""Pinned public files, their cache, and the checks that they pass on the way in."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pooch

HOST = "https://raw.githubusercontent.com"
CACHE_VARIABLE = "SKTIME_GLIDE_DATA"
_NO_VALUE = ["n/e", "N/A"]  # how ENTSO-E marks a value as not expected, or not available


@dataclass(frozen=True)
class Source:
    """A file at a fixed commit, with the (rows, series) and checksum that it must have."""

    repository: str
    commit: str
    path: str
    shape: tuple[int, int]
    sha256: str | None = None
    dated: bool = False  # has a header, and times in its first column

    @property
    def file(self) -> Path:
        """Where the file is cached."""
        folder = os.environ.get(CACHE_VARIABLE) or pooch.os_cache("sktime-glide")
        return Path(folder).expanduser() / Path(self.path).name

    def read(self) -> pd.DataFrame:
        """Parse the cached file, downloading it first if need be."""
        url, file = f"{HOST}/{self.repository}/{self.commit}/{self.path}", self.file
        remedy = f"Download {url} and put it, unchanged, at {file}"
        was_there = file.exists()
        try:
            pooch.retrieve(url, self.sha256, file.name, file.parent, progressbar=True)
        except (OSError, ValueError) as error:
            found = "The cached copy has the wrong checksum. " if was_there else ""
            raise OSError(
                f"{found}{file.name} could not be fetched intact. {remedy}, or set "
                f"{CACHE_VARIABLE} to the folder that holds it."
            ) from error
        try:
            return self._parse(file)
        except (OSError, ValueError, EOFError, zlib.error) as error:
            raise OSError(
                f"{file.name} is not the expected table ({error}). It has been kept: delete it to "
                f"fetch it again. Or: {remedy}."
            ) from error

    def _parse(self, file: Path) -> pd.DataFrame:
        first = 0 if self.dated else None
        table = pd.read_csv(file, header=first, index_col=first, na_values=_NO_VALUE).astype(float)
        if table.shape != self.shape:
            raise ValueError(f"expected {self.shape} rows and series, found {table.shape}")
        return table
