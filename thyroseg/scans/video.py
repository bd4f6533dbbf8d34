"""Any video that FFmpeg reads, and the streams in DICOM video, a frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from thyroseg.scans.damage import naming_damage
from thyroseg.scans.frame import DamagedScan, Frame, NotAScan, UnreadableScan, refuse_if_too_large

DAMAGED = "the video is cut off or damaged"
# Lists that name other files or addresses, and formats that draw a text or an icon as a picture.
NOT_VIDEO = {
    *("concat", "dash", "hls", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp", "vobsub"),
    *("adf", "bin", "idf", "tty", "xbin", "ico", "image2", "image2pipe"),
}
# PyAV 18 refuses a title that is not UTF-8 unless told so, and 19 has no such argument.
LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
NO_COLOUR, FAINTEST_COLOUR = 128, 8


def is_video(file: BinaryIO) -> bool:
    """Asks FFmpeg whether it knows the file's container."""
    try:
        with _open_video(file):
            return True
    except av.FFmpegError, OSError, NotAScan:
        return False


def read_video(file: BinaryIO) -> Iterator[Frame]:
    """Yields the frames upright, as a player shows them."""
    with naming_damage(DAMAGED, av.error.InvalidDataError, av.error.OSError, av.error.UnknownError):
        count, number = _count_frames(file), 0
        with _open_video(file) as (container, stream):
            aspect = float(1 / (stream.sample_aspect_ratio or 1))
            converters = VideoReformatter(), VideoReformatter()
            for number, picture in enumerate(container.decode(stream), start=1):
                if picture.is_corrupt:
                    raise DamagedScan(DAMAGED)
                yield _convert(picture, number, max(count, number), aspect, converters)
        # An interlaced clip may have two packets a frame.
        if number < max(count // 2, 1):
            raise DamagedScan(DAMAGED)


@cache
def _list_containers() -> str:
    return ",".join(name for name in av.formats_available - NOT_VIDEO if "_pipe" not in name)


@contextmanager
def _open_video(file: BinaryIO) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    file.seek(0)
    options = {"format_whitelist": _list_containers(), "protocol_whitelist": "none"}
    with av.open(file, "r", container_options=options, **LENIENT) as container:
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in container.streams.video if not each.disposition & cover]
        if not streams:
            raise NotAScan("a recording without a picture")
        if (codec := streams[0].codec_context) is None:
            raise UnreadableScan("the video's compression cannot be read; export it as H.264")
        refuse_if_too_large(codec.width, codec.height)
        yield container, streams[0]


def _count_frames(file: BinaryIO) -> int:
    """Counts the packets, since a header also counts frames that were dropped or trimmed off."""
    count, end = 0, 0.0
    with _open_video(file) as (container, stream):
        for packet in (each for each in container.demux() if each.size):
            if packet.is_corrupt:
                raise DamagedScan(DAMAGED)
            count += packet.stream is stream and not packet.is_discard
            if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((start + (packet.duration or 0)) * packet.time_base))
        step = 1 / float(stream.guessed_rate or 1)
        # A last frame may have no duration of its own.
        if end + 1.5 * step < _read_stated_seconds(container, stream):
            raise DamagedScan(DAMAGED)
    return count


def _read_stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Gives the length in the header of a container that FFmpeg reads past a loss in silence."""
    if container.format.name == "avi":  # FFmpeg shortens its duration to fit a shortened file.
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name in ("matroska,webm", "flv", "asf"):
        return (container.duration or 0) / av.time_base
    return 0


def _convert(
    picture: av.VideoFrame,
    number: int,
    count: int,
    aspect: float,
    converters: tuple[VideoReformatter, VideoReformatter],
) -> Frame:
    matrix = picture.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (
        (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32, 5).tolist()
    )
    is_turned = abs(b) > abs(a)

    def upright(converter: VideoReformatter, kind: str) -> np.ndarray:
        # Frames already run side by side, and more threads here would only take from the model.
        pixels = converter.reformat(picture, format=kind, threads=1).to_ndarray()
        pixels, across, down = (pixels.swapaxes(0, 1), c, b) if is_turned else (pixels, a, d)
        return np.ascontiguousarray(pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])

    return Frame(
        upright(converters[0], "gray"),
        number=number,
        count=count,
        colour=None if _is_grey(picture) else upright(converters[1], "rgb24"),
        aspect=1 / aspect if is_turned else aspect,
        is_video=True,
        is_lossy=True,
    )


def _is_grey(picture: av.VideoFrame) -> bool:
    """Looks at the planes of colour themselves, which spares most clips the conversion to RGB."""
    if picture.format.name not in ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p"):
        return False
    for plane in picture.planes[1:]:
        values = np.asarray(plane).reshape(-1, plane.line_size)[:, : plane.width]
        low, high, *_ = cv2.minMaxLoc(values)
        if max(NO_COLOUR - low, high - NO_COLOUR) >= FAINTEST_COLOUR:
            return False
    return True
