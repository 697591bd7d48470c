"""Writes one episode's frames, in a worker."""

from pathlib import Path

from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.recording.manifest import SHARD_FOLDER, Episode, Shard
from affordmap.instrument.recording.shard import ShardWriter
from affordmap.instrument.recording.takes import Take, progress_file
from affordmap.instrument.scene import Scene

PROGRESS_TICKS = 256


class EpisodeWriter:
    def __init__(self, folder: Path, take: Take) -> None:
        self.notes = list(take.notes)
        """For the user. A take may add its own."""
        self._folder, self._take = folder, take
        self._shard: ShardWriter | None = None
        self._saved: list[Shard] = []
        self._shape: tuple[int, int] | None = None
        self._proved = self._reported = 0

    def add(self, scene: Scene, tick: int, buttons: int = 0) -> None:
        self._shape = self._shape or scene.shape
        if scene.shape != self._shape:
            raise AffordmapError(f"its frames differ in size: {self._shape}, then {scene.shape}")
        self._shard = self._shard or ShardWriter()
        self._shard.add(scene, tick, buttons)
        self._proved += scene.exact
        if self._shard.full:
            self._save_shard(self._shard)
        if tick >= self._reported + PROGRESS_TICKS:
            self._reported = tick
            progress_file(self._folder, self._take).write_text(str(tick))

    def _save_shard(self, shard: ShardWriter) -> None:
        name = f"{self._take.key}-{len(self._saved):04}.parquet"
        self._saved.append(shard.save(self._folder / SHARD_FOLDER / name))
        self._shard = None

    def finish(self) -> Episode:
        if self._shape is None:
            raise AffordmapError("it has no frames")
        if self._shard:
            self._save_shard(self._shard)
        return Episode(
            key=self._take.key,
            source=self._take.source,
            files=self._take.files,
            shape=self._shape,
            proved=self._proved,
            notes=tuple(self.notes),
            shards=tuple(self._saved),
        )
