import io
import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import thyroseg
from tests.builders import (
    DARK_IS_NODULE,
    dicom,
    dicom_bytes,
    drifting,
    encoded,
    region,
    video_bytes,
)
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.scan_area.loops import read_frames_with_panes
from thyroseg.scans.frame import NotAScan, UnreadableScan
from thyroseg.scans.reading import read_frames
from thyroseg.scans.sources import read_source

LOOP = drifting([[(60 + 8 * n, 70)] for n in range(14)])
SHARP = {"crf": "8"}
FORMS = {
    "H.264 in MP4": ("mp4", "libx264", SHARP),
    "H.264 with many keyframes": ("mp4", "libx264", SHARP | {"g": "2"}),
    "H.264 in QuickTime": ("mov", "libx264", SHARP),
    "MJPEG in AVI": ("avi", "mjpeg", {"qmin": "1", "qmax": "1"}),
    "MPEG-4 in AVI": ("avi", "mpeg4", {"qmin": "1", "qmax": "1", "bf": "2"}),
}
# These state a length in seconds, which tells the loss of two frames or more.
TIMED_FORMS = {
    "H.264 in Matroska": ("matroska", "libx264", SHARP),
    "H.264 in Flash": ("flv", "libx264", SHARP),
    "WMV": ("asf", "wmv2", {"qmin": "1", "qmax": "1"}),
}


def frames(content):
    return list(read_frames(io.BytesIO(content)))


def assert_shows(read, loop):
    assert [(f.number, f.count) for f in read] == [(n + 1, len(loop)) for n in range(len(loop))]
    errors = np.array([frame.grey for frame in read], int) - loop
    # Video keeps black at 16 and white at 235, which a mistake would leave in.
    assert np.abs(errors).mean() < 2.5 and abs(errors[loop < 60].mean()) < 1


def dicom_video(stream, syntax, fragments=1, **tags):
    dataset = dicom(LOOP, **tags)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([stream], fragments, has_bot=False)
    dataset["PixelData"].VR = "OB"
    return dataset


@pytest.mark.parametrize("form", FORMS | TIMED_FORMS)
def test_every_form_gives_the_loops_frames(form):
    container, codec, options = (FORMS | TIMED_FORMS)[form]
    content = video_bytes(LOOP, container, codec, **options)
    assert_shows(frames(content), LOOP)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mpeg", "mpeg2video"), ("mpegts", "libx264"), ("nut", "ffv1"), ("yuv4mpegpipe", "rawvideo")],
)
def test_any_other_container_is_read_whatever_its_name(container, codec):
    content = video_bytes(LOOP, container, codec, qmax="2")
    for name in ("", "clip", "clip.mpeg"):
        assert_shows(list(read_frames(io.BytesIO(content), name=name)), LOOP)


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_an_animated_picture_is_a_loop(kind):
    first, *others = map(Image.fromarray, LOOP)
    assert_shows(frames(encoded(first, kind, save_all=True, append_images=others)), LOOP)


def test_a_title_that_is_not_utf_8_does_no_harm():
    content = video_bytes(LOOP, **SHARP)
    assert_shows(frames(content.replace(b"VideoHandler", b"Vid\xe9oH\xe4ndler")), LOOP)


@pytest.mark.parametrize("name", ["report.pdf", "report", "notes.txt", "study.zip"])
def test_a_document_that_holds_pictures_is_no_video(name):
    start = {"notes.txt": b"Notes\n" * 200, "study.zip": b"PK\3\4"}.get(name, b"%PDF-1.7\n")
    with pytest.raises(NotAScan):
        read_frames(io.BytesIO(start + encoded(LOOP[0], "JPEG") * 5), name=name)


@pytest.mark.parametrize(
    ("syntax", "container", "codec", "fragments"),
    [
        (uid.MPEG4HP41, "mp4", "libx264", 1),
        (uid.MPEG4HP41F, "mpegts", "libx264", 7),
        (uid.MPEG4HP41, "h264", "libx264", 1),
        (uid.HEVCMP51, "mp4", "libx265", 1),
        (uid.MPEG2MPML, "mpeg2video", "mpeg2video", 1),
    ],
)
def test_dicom_video_keeps_its_calibration(syntax, container, codec, fragments):
    stream = video_bytes(LOOP, container, codec, **({"qmax": "2"} if "mpeg" in codec else SHARP))
    regions = [region((0, 0, 239, 199), (0.01, 0.02))]
    dataset = dicom_video(stream, syntax, fragments, SequenceOfUltrasoundRegions=regions)
    for read in (frames(dicom_bytes(dataset)), list(read_source(dataset))):
        assert_shows(read, LOOP)
        assert read[-1].calibration[0].spacing == (0.1, 0.2) and read[0].patient


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), np.rot90(LOOP, -1, (1, 2))),
        ((0, -1, 1, 0), np.rot90(LOOP, 1, (1, 2))),
        ((-1, 0, 0, -1), LOOP[:, ::-1, ::-1]),
        ((-1, 0, 0, 1), LOOP[:, :, ::-1]),
        ((1, 0, 0, -1), LOOP[:, ::-1]),
        ((0, 1, 1, 0), LOOP.swapaxes(1, 2)),
        ((0, -1, -1, 0), LOOP.swapaxes(1, 2)[:, ::-1, ::-1]),
    ],
)
def test_a_clip_is_turned_and_mirrored_as_a_player_does(matrix, shown):
    content = bytearray(video_bytes(LOOP[:2], **SHARP))
    start = content.index(b"tkhd") + 44
    content[start : start + 20] = (np.insert(matrix, 2, 0) << 16).astype(">i4").tobytes()
    assert_shows(frames(bytes(content)), shown[:2])


@pytest.mark.parametrize("in_dicom", [False, True])
@pytest.mark.parametrize(("across", "down"), [(4, 3), (8, 9)])
def test_oblong_pixels_are_measured_as_a_player_shows_them(tmp_path, in_dicom, across, down):
    content = video_bytes(LOOP, **SHARP, **{"x264-params": f"sar={across}/{down}"})
    content = dicom_bytes(dicom_video(content, uid.MPEG4HP41)) if in_dicom else content
    (tmp_path / "clip").write_bytes(content)
    plain, scaled = (
        thyroseg.predict(tmp_path / "clip", DARK_IS_NODULE, spacing).nodules[0]
        for spacing in (None, 0.1)
    )
    assert scaled.height_mm == pytest.approx(0.1 * plain.height_px)
    assert scaled.width_mm == pytest.approx(0.1 * plain.width_px * across / down, abs=0.01)
    assert plain.height_to_width == pytest.approx(scaled.height_mm / scaled.width_mm, abs=0.01)


@pytest.mark.parametrize("filling", [b"", b"\0"])
@pytest.mark.parametrize("form", FORMS | TIMED_FORMS)
def test_a_clip_whose_second_half_is_gone_or_zeros_is_refused(form, filling):
    container, codec, options = (FORMS | TIMED_FORMS)[form]
    content = video_bytes(LOOP, container, codec, **options)
    with pytest.raises(UnreadableScan, match="cut off or damaged"):
        frames(content[: len(content) // 2] + filling * (len(content) // 2))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_clip_that_is_cut_off_is_refused(form, share):
    container, codec, options = FORMS[form]
    content = video_bytes(LOOP, container, codec, **options)
    with pytest.raises(UnreadableScan, match="cut off or damaged"):
        frames(content[: round(share * len(content))])


def test_a_sound_recording_is_no_scan_and_a_playlist_is_not_followed(tmp_path):
    with av.open(sound := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        output.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(NotAScan, match="without a picture"):
        frames(sound.getvalue())
    (tmp_path / "other.mp4").write_bytes(video_bytes(LOOP))
    playlist = f"ffconcat version 1.0\nfile {tmp_path / 'other.mp4'}\n".encode()
    with pytest.raises(UnreadableScan, match="damaged"):
        frames(dicom_bytes(dicom_video(playlist, uid.MPEG4HP41)))


def test_a_long_dicom_loop_is_never_in_memory_whole(tmp_path):
    dicom(np.tile(LOOP, (20, 1, 1))).save_as(path := tmp_path / "a", enforce_file_format=True)
    tracemalloc.start()
    count = sum(1 for _ in read_source(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 280 and peak < path.stat().st_size / 10


def test_a_deflated_loop_and_one_with_more_frames_than_it_says_are_read_whole():
    dataset = dicom(LOOP)
    dataset.NumberOfFrames = 3
    assert_shows(frames(dicom_bytes(dataset)), LOOP)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert_shows(frames(dicom_bytes(dataset)), LOOP)


def test_a_loop_has_one_scan_area_though_the_probe_lands_late():
    loop = np.stack([in_scanner_frame(scan, np.random.default_rng(3))[0] for scan in LOOP])
    box = in_scanner_frame(LOOP[0], np.random.default_rng(3))[1]
    box.of(loop[0])[:] = loop[0, -1, -1]
    for frame in loop[1:5]:  # In air, only the top of the picture echoes.
        box.of(frame)[60:] = loop[0, -1, -1]
    blank, *others = (panes for _, panes in read_frames_with_panes(lambda: read_source(loop)))
    assert blank == [] and len({pane.box for (pane,) in others}) == 1
    assert others[0][0].box == pytest.approx(box, abs=3)
