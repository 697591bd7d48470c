"""What happens to a game's pictures on their way to a capture. Validation does it on purpose."""

import io
from collections.abc import Callable, Sequence

import av
import cv2
import numpy as np
from PIL import Image

from affordmap.labeler.images import RGB
from affordmap.labeler.matching.colours import TO_RGB, TO_YCC, picture_words

Degrade = Callable[[Sequence[RGB]], list[RGB]]

HUE_TURN, SATURATION, GAMMA, COLOUR_SCATTER = 0.25, 0.8, 0.85, 10
GREEN_SHADES = np.float32([[15, 56, 15], [48, 98, 48], [139, 172, 15], [202, 220, 159]])
JPEG_QUALITY, CRF, VIDEO_SCALE = 85, 23, 3


def _recoloured(colours: RGB, grey: bool) -> RGB:
    """Emulators disagree on hue, saturation and gamma, and on each colour by itself. Some show greys green."""
    if grey:
        return np.uint8([np.interp(colours[:, 0], (0, 85, 170, 255), shades) for shades in GREEN_SHADES.T]).T
    cosine, sine = SATURATION * np.cos(HUE_TURN), SATURATION * np.sin(HUE_TURN)
    turned = colours @ TO_YCC.T @ np.array([[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]]) @ TO_RGB.T
    scatter = [
        np.random.default_rng(colour.tolist()).uniform(-1, 1, 3) * COLOUR_SCATTER for colour in colours
    ]
    return (255 * (turned.clip(0, 255) / 255) ** GAMMA + scatter).clip(0, 255).astype(np.uint8)


def other_palette(pictures: Sequence[RGB]) -> list[RGB]:
    grey = all(np.ptp(picture[::3, ::3], axis=2).max() == 0 for picture in pictures)
    changed = []
    for picture in pictures:
        _, first, numbers = np.unique(picture_words(picture), return_index=True, return_inverse=True)
        changed.append(_recoloured(picture.reshape(-1, 3)[first], grey)[numbers].reshape(picture.shape))
    return changed


def stretched(pictures: Sequence[RGB]) -> list[RGB]:
    """Smoothly scaled to 640×480, between black bars."""
    return [np.pad(cv2.resize(picture, (640, 480)), ((0, 0), (107, 107), (0, 0))) for picture in pictures]


def jpeg(pictures: Sequence[RGB]) -> list[RGB]:
    """Doubled, as emulators save their window, and then compressed."""
    files = [io.BytesIO() for _ in pictures]
    for picture, file in zip(pictures, files, strict=True):
        Image.fromarray(picture.repeat(2, 0).repeat(2, 1)).save(file, "JPEG", quality=JPEG_QUALITY)
    return [np.array(Image.open(file)) for file in files]


def h264(pictures: Sequence[RGB], every: int = 1) -> list[RGB]:
    """Scaled bilinearly and encoded as one video at 60 frames a second, of which each `every`th is kept."""
    file, (height, width) = io.BytesIO(), np.multiply(pictures[0].shape[:2], VIDEO_SCALE).tolist()
    with av.open(file, "w", format="mp4") as video:
        stream = video.add_stream(
            "libx264", 60, {"crf": str(CRF), "threads": "1"}, width=width, height=height
        )
        for picture in pictures:
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(cv2.resize(picture, (width, height)), "rgb24"))
            )
        video.mux(stream.encode())
    with av.open(io.BytesIO(file.getvalue()), "r") as video:
        kept = (frame for number, frame in enumerate(video.decode(video=0)) if number % every == every - 1)
        return [np.asarray(frame.to_ndarray(format="rgb24"), np.uint8) for frame in kept]
