"""Writes labelled frames in the formats that other tools read."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from affordmap.instrument.batch import run_jobs
from affordmap.instrument.errors import AffordmapError
from affordmap.labeler.export_folder import Checksums, ExportManifest, publish, staging_folder, write_files
from affordmap.labeler.formats.png import encode_png_pair
from affordmap.labeler.formats.vgac import encode_vgac_pair
from affordmap.labeler.frame import Frame
from affordmap.labeler.frames import Frames
from affordmap.labeler.schema import AFFORDANCES
from affordmap.labeler.tables import format_table

Result = TypeVar("Result")
Files = Mapping[str, bytes]
"""Contents, by path within the export."""

BATCH_FRAMES = 250
SOURCES, SOURCE_COLUMNS = "frames.csv", ("frame", "episode", "tick", "source")
DEFAULT_VIDEO = "overlay.mp4"


@dataclass(frozen=True)
class Workers:
    """Where the work runs, and who is told the frames done and the frames in all."""

    jobs: int | None = None
    cluster: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    def map(self, work: Callable[[Frames], Result], frames: Frames) -> list[Result]:
        """The results of `work` on runs of consecutive frames, in order."""
        batches = [frames[start : start + BATCH_FRAMES] for start in range(0, len(frames), BATCH_FRAMES)]
        is_alone = self.cluster is None and 1 in (self.jobs, len(batches))
        outcomes = (
            ((number, work(batch)) for number, batch in enumerate(batches))
            if is_alone
            else (outcome for outcome in run_jobs(work, batches, self.jobs, self.cluster))
        )
        results: dict[int, Result] = {}
        with closing(outcomes):
            for number, result in outcomes:
                if isinstance(result, AffordmapError):
                    raise result
                results[number] = result
                self.progress(min(len(results) * BATCH_FRAMES, len(frames)), len(frames))
        return [results[number] for number in range(len(batches))]


class Exported(NamedTuple):
    path: Path
    frames: Frames
    duplicates: int


@dataclass(frozen=True)
class FolderFormat:
    """A format says what its files hold. Workers, atomic writing and the record of sources come with it."""

    name: str
    frame_files: Callable[[Frame], Files]
    shared_files: Callable[[Frames], Files] | None = None
    """For files that describe all the frames."""

    def __call__(self, frames: Frames, folder: Path, workers: Workers) -> Path:
        if folder.resolve() == frames.path.resolve():
            raise AffordmapError(f"{folder} is the folder being exported; choose another output")
        with staging_folder(folder.absolute()) as staging:
            batches = workers.map(partial(self._write_batch, staging), frames)
            rows = (dict(zip(SOURCE_COLUMNS, row, strict=True)) for _, rows in batches for row in rows)
            shared = {SOURCES: format_table(SOURCE_COLUMNS, rows).encode(errors="replace")}
            files = write_files(
                staging, {**shared, **(self.shared_files(frames) if self.shared_files else {})}
            )
            for checksums, _ in batches:
                files |= checksums
            manifest = ExportManifest(
                kind="affordmap export",
                version=1,
                format=self.name,
                source=frames.path.resolve().name,
                frames=len(frames),
                affordances=AFFORDANCES,
                files=files,
            )
            publish(staging, manifest)
        return folder

    def _write_batch(
        self, staging: Path, frames: Frames
    ) -> tuple[Checksums, list[tuple[int, int, int, str]]]:
        checksums, sources = Checksums(), []
        for frame in frames:
            checksums |= write_files(staging, self.frame_files(frame))
            sources.append((frame.index, frame.episode, frame.tick, str(frame.source)))
        return checksums, sources


def _vgac_files(frame: Frame) -> Files:
    return encode_vgac_pair(str(frame.index), frame.image, frame.labels)


def _png_files(frame: Frame) -> Files:
    return encode_png_pair(str(frame.index), frame.image, frame.labels)


def _export_video(frames: Frames, path: Path, workers: Workers) -> Path:
    from affordmap.labeler.overlay_video import write_overlay_video

    path = path / DEFAULT_VIDEO if path.is_dir() or not path.suffix else path
    write_overlay_video(frames, path, progress=workers.progress)
    return path


FORMATS: dict[str, Callable[[Frames, Path, Workers], Path]] = {
    "vgac": FolderFormat("vgac", _vgac_files),
    "png": FolderFormat("png", _png_files),
    "video": _export_video,
}


def export(
    frames: Frames,
    format: str,
    output: str | Path,
    *,
    every: int = 1,
    unique: bool = False,
    workers: Workers | None = None,
) -> Exported:
    """Writes one frame in `every`. With `unique`, one whose picture equals an earlier one's is left out."""
    if format.lower() not in FORMATS:
        raise AffordmapError(f"there is no export format {format!r}; choose one of {', '.join(FORMATS)}")
    if every < 1:
        raise AffordmapError(f"cannot keep one frame in {every}; give 1 or more")
    if not len(frames):
        raise AffordmapError(f"{frames.path} has no frames to export; record some first")
    workers = workers or Workers()
    thinned = frames[::every]
    kept = thinned.select(list(_first_of_each_picture(thinned, workers))) if unique else thinned
    return Exported(FORMATS[format.lower()](kept, Path(output), workers), kept, len(thinned) - len(kept))


def _picture_hashes(frames: Frames) -> list[bytes]:
    return [hashlib.sha256(repr(f.image.shape).encode() + f.image.tobytes()).digest() for f in frames]


def _first_of_each_picture(frames: Frames, workers: Workers) -> Iterator[int]:
    seen: set[bytes] = set()
    digests = (digest for batch in workers.map(_picture_hashes, frames) for digest in batch)
    for position, digest in enumerate(digests):
        if digest not in seen:
            seen.add(digest)
            yield position
