"""One tuning database for ranks that share no folder."""

import os
from pathlib import Path

import torch.distributed as dist

from .._capi import aw_db_info, aw_db_part, aw_source
from .._library import lib, sized
from .._settings import configure
from ._ranks import Ranks, bytes_written_by, read_as_file


def share_tuning(group: dist.ProcessGroup | None = None, *, kernels: bool = True) -> int:
    """Merges all the ranks' user databases into each of them, and gives the number of rows.

    Where ranks have searched the same problem, the lowest rank's row wins, so that equal devices
    then make equal choices. Every rank calls it. `kernels=False` leaves compiled code out.
    """
    ranks = Ranks(group)
    part = aw_db_part.AW_DB_ALL if kernels else aw_db_part.AW_DB_ROWS

    def export(path: Path) -> None:
        lib.aw_db_export(os.fsencode(path), part, None)

    def take(contents: bytes) -> None:
        read_as_file(contents, lambda path: lib.aw_db_import(os.fsencode(path), part, None))

    exported: list[bytes] = []
    ranks.exchange(lambda: exported.append(bytes_written_by(export)))
    files = ranks.gather_on_first(exported[0])

    def merge() -> bytes:
        for contents in reversed(files):
            take(contents)
        return bytes_written_by(export) if files else b""

    merged = ranks.exchange(merge)[0]
    ranks.exchange(lambda: take(merged))
    configure()  # so that calls are planned again
    info = sized(aw_db_info)
    lib.aw_db_describe(aw_source.AW_SOURCE_USER_DB, info)
    return int(info.rows)
