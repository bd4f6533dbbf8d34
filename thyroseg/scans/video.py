"""MP4, QuickTime and AVI files, and the streams in DICOM video, a frame at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from thyroseg.scans.frame import Frame, NotAScan, UnreadableScan, refuse_if_too_large, spread_over

# FFmpeg also reads playlists, which would make it open other files and addresses.
OPTIONS = {"format_whitelist": "mov,avi,mpegts,mpeg,mpegvideo,h264,hevc"}
DAMAGED = "the video is cut off or damaged"


def video_frames(file: BinaryIO, most: int | None) -> Iterator[Frame]:
    """Frames are upright, as a player shows them."""
    try:
        count, keyframes = _counted(file)
        with _opened(file) as container:
            stream = container.streams.video[0]
            if most:  # The model waits for the sample, so the other cores are free.
                stream.thread_type = "AUTO"
            # A keyframe decodes alone, which spares a sample of a long clip all the others.
            by_keyframes = most is not None and count > most and keyframes >= most
            wanted = None if by_keyframes or most is None else set(spread_over(count, most))
            pictures = (
                _keyframes(container, spread_over(keyframes, most))
                if by_keyframes
                else container.decode(stream)
            )
            aspect = float(1 / (stream.sample_aspect_ratio or 1))
            converters = VideoReformatter(), VideoReformatter()
            index = -1
            for index, picture in enumerate(pictures):
                if picture.is_corrupt:
                    raise UnreadableScan(DAMAGED)
                if wanted is None or index in wanted:
                    yield _frame(picture, index + 1, max(count, index + 1), aspect, converters)
        # An interlaced clip may have two packets a frame.
        if index < 0 or (not by_keyframes and index + 1 < count // 2):
            raise UnreadableScan(DAMAGED)
    except av.FFmpegError:
        raise UnreadableScan(DAMAGED) from None


@contextmanager
def _opened(file: BinaryIO) -> Iterator[InputContainer]:
    file.seek(0)
    with av.open(file, "r", container_options=OPTIONS, metadata_errors="ignore") as container:
        if not container.streams.video:
            raise NotAScan("a recording without a picture")
        stream = container.streams.video[0]
        if stream.codec_context is None:
            raise UnreadableScan("the video's compression cannot be read; export it as H.264")
        refuse_if_too_large(stream.width, stream.height)
        yield container


def _counted(file: BinaryIO) -> tuple[int, int]:
    """Frames and keyframes. A header also counts the frames that were dropped or trimmed off."""
    count = keyframes = 0
    with _opened(file) as container:
        stream = container.streams.video[0]
        for packet in container.demux():
            if packet.is_corrupt:
                raise UnreadableScan(DAMAGED)
            if packet.stream is stream and packet.size:
                count += not packet.is_discard
                keyframes += packet.is_keyframe
    return count, keyframes


def _keyframes(container: InputContainer, places: Sequence[int]) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    packets = enumerate(each for each in container.demux(stream) if each.is_keyframe)
    for packet in (each for place, each in packets if place in places):
        yield from stream.decode(packet)
    yield from stream.decode(None)


def _frame(
    picture: av.VideoFrame,
    number: int,
    count: int,
    aspect: float,
    converters: tuple[VideoReformatter, VideoReformatter],
) -> Frame:
    turns = round(picture.rotation / 90)
    # Frames already run side by side, and more threads here would only take from the model.
    converted = (
        converter.reformat(picture, format=kind, threads=1).to_ndarray()
        for converter, kind in zip(converters, ("gray", "rgb24"), strict=True)
    )
    grey, colour = (np.ascontiguousarray(np.rot90(each, turns)) for each in converted)
    aspect = 1 / aspect if turns % 2 else aspect
    return Frame(grey, number=number, count=count, colour=colour, aspect=aspect)
