"""One Parquet file of a recording: a row a frame, in groups small enough to read at random."""

import os
import zlib
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.files import MEGABYTE, write_atomic
from affordmap.instrument.recording import codec
from affordmap.instrument.recording.manifest import Shard
from affordmap.instrument.scene import MAX_PLACEMENTS, PLACEMENT, Placements, Scene

SHARD_FRAMES, SHARD_BYTES = 16384, 16 * MEGABYTE
GROUP_FRAMES, GROUP_BYTES = 96, MEGABYTE // 2
COMPRESSION = "zstd"

SCHEMA = pa.schema(
    pa.field(name, kind, nullable=False)
    for name, kind in {
        "tick": pa.uint32(),
        "buttons": pa.uint16(),
        "looks": pa.binary(),
        "steps": pa.binary(),
        "correction": pa.binary(),  # compressed by itself, since it is as large as a picture
        "new_looks": pa.binary(),
    }.items()
)
SCENE_COLUMNS = ["looks", "steps", "correction"]


class StoredFrame(NamedTuple):
    scene: Scene
    tick: int
    """The row of the replay, or the number of the picture in the capture."""
    buttons: int


class ShardWriter:
    def __init__(self) -> None:
        self.frames = 0
        self._file = pa.BufferOutputStream()
        self._parquet = pq.ParquetWriter(
            self._file,
            SCHEMA,
            compression=COMPRESSION,
            compression_level=1,
            use_dictionary=False,
            write_statistics=False,
        )
        self._group: list[tuple[Any, ...]] = []
        self._group_bytes = self._file_bytes = 0
        self._looks, self._look_count = np.empty(codec.MAX_LOOKS, PLACEMENT), 0
        self._buckets = np.full(codec.BUCKETS, codec.EMPTY, np.int32)
        self._numbers = np.empty(MAX_PLACEMENTS, codec.LOOK_NUMBER)
        self._steps = np.empty(MAX_PLACEMENTS, codec.STEP)
        self._step_bytes = memoryview(self._steps.view(np.uint8))

    @property
    def full(self) -> bool:
        return (
            self.frames >= SHARD_FRAMES
            or self._file_bytes >= SHARD_BYTES
            or self._look_count + MAX_PLACEMENTS > codec.MAX_LOOKS
        )

    def add(self, scene: Scene, tick: int, buttons: int) -> None:
        placements, known = scene.placements, self._look_count
        if len(placements) > MAX_PLACEMENTS:
            raise AffordmapError(f"a frame has over {MAX_PLACEMENTS:,} placements; crop it")
        self._look_count = codec.number_looks(placements, self._numbers, self._looks, known, self._buckets)
        new_looks = (
            codec.pack_looks(self._looks[known : self._look_count]) if self._look_count > known else b""
        )
        looks = self._numbers[: len(placements)].tobytes()
        steps = bytes(self._step_bytes[: codec.encode_steps(placements, self._steps) * codec.STEP.itemsize])
        correction = (
            b"" if scene.correction is None else pa.compress(scene.correction.tobytes(), COMPRESSION, True)
        )
        self._group.append((tick, buttons, looks, steps, correction, new_looks))
        self._group_bytes += len(looks) + len(steps) + len(correction)
        self.frames += 1
        if len(self._group) >= GROUP_FRAMES or self._group_bytes >= GROUP_BYTES:
            self._write_group()

    def _write_group(self) -> None:
        self._parquet.write_batch(pa.record_batch(list(zip(*self._group, strict=True)), SCHEMA))
        self._group, self._group_bytes, self._file_bytes = [], 0, self._file.tell()

    def save(self, path: Path) -> Shard:
        if self._group:
            self._write_group()
        self._parquet.close()
        data = self._file.getvalue().to_pybytes()
        write_atomic(path, data)
        return Shard(file=path.name, frames=self.frames, size=len(data), crc32=zlib.crc32(data))


class ShardReader:
    """Checks the whole file against the manifest before it gives a frame."""

    def __init__(self, folder: Path, shard: Shard, shape: tuple[int, int]) -> None:
        self._path, self._shape = folder / shard.file, shape
        try:
            with pa.memory_map(os.fspath(self._path)) as file:
                data = file.read_buffer()
            if len(data) != shard.size or zlib.crc32(data) != shard.crc32:
                raise ValueError("it has changed since it was written")
            self._parquet = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
            summary = self._parquet.read(["tick", "buttons", "new_looks"], use_threads=False)
            if len(summary) != shard.frames:
                raise ValueError("the manifest gives it another length")
            self.looks: Placements = codec.unpack_looks(b"".join(summary["new_looks"].to_pylist()))
        except (OSError, ValueError, KeyError) as error:
            raise self._damaged(error) from error
        self.ticks, self.buttons = summary["tick"].to_numpy(), summary["buttons"].to_numpy()
        groups = map(self._parquet.metadata.row_group, range(self._parquet.num_row_groups))
        self._starts = list(accumulate((group.num_rows for group in groups), initial=0))

    def _damaged(self, error: Exception) -> AffordmapError:
        reason = "it is missing" if isinstance(error, FileNotFoundError) else error
        return AffordmapError(
            f"the shard {self._path} is damaged ({reason}); run the command that made the recording again"
        )

    def group_of(self, row: int) -> int:
        return bisect_right(self._starts, row) - 1

    def read_group(self, group: int) -> list[Any]:
        table = self._parquet.read_row_group(group, SCENE_COLUMNS, use_threads=False)
        return [column.chunk(0) for column in table.columns]

    def frame(self, row: int, group: list[Any]) -> StoredFrame:
        """`group` is what `read_group` gave for this row's group."""
        within = row - self._starts[self.group_of(row)]
        looks, steps, packed = (column[within].as_py() for column in group)
        try:
            numbers = np.frombuffer(looks, codec.LOOK_NUMBER)[:MAX_PLACEMENTS]
            placements = codec.decode(numbers, np.frombuffer(steps, codec.STEP), self.looks)
            correction = None
            if packed:
                shape = (*self._shape, 4)
                unpacked = pa.decompress(packed, np.prod(shape), COMPRESSION)
                correction = np.frombuffer(unpacked, np.uint8).reshape(shape)
        except (OSError, ValueError) as error:
            raise self._damaged(error) from error
        scene = Scene(placements, self._shape, correction)
        return StoredFrame(scene, int(self.ticks[row]), int(self.buttons[row]))
