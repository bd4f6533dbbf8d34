"""Inputs with known answers."""

import csv
import io
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnx.parser
from PIL import Image
from pydicom import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid
from typer.testing import CliRunner

from tests.synthetic.clips import write_video
from thyroseg.bundle.archive import Bundle, read_bundle
from thyroseg.bundle.description import Preprocessing
from thyroseg.cli import app
from thyroseg.data.anatomy import make_phantom
from thyroseg.data.provenance import unpack_other_models
from thyroseg.ingest.manifest import read_manifest
from thyroseg.scan_area.sketch import make_sketch
from thyroseg.settings.fetch import Choices
from thyroseg.settings.params import Params, read_params
from thyroseg.settings.resolve import resolve

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
# Its graph is sigmoid(40 * (0.4 - grey)) at 256 px: whatever is dark is a nodule.
DARK_IS_NODULE = FIXTURES / "bundle_v1.thyroseg"
PATIENT = "Secret^Patient"
ATTO = "convnext_atto.d2_in1k"
DINO_S = "vit_small_patch14_dinov2.lvd142m"
SWIN_T = "swin_tiny_patch4_window7_224.ms_in1k"


def params_with(overrides):
    """With the recipes written out in it, as a project from before recipes.yaml has them."""
    content = read_params(ROOT / "params.yaml").model_dump()
    for key, value in overrides.items():
        *sections, last = key.removeprefix("++").split(".")
        section = content
        for name in sections:
            section = section[name]
        section[last] = value
    return content


def settings_with(overrides):
    return resolve(Params.model_validate(params_with(overrides)))


def small_settings(overrides=None):
    small = {
        "train.pretrained": False,
        "train.image_size": 64,
        "models.compact.encoder": ATTO,
        "models.swin_attn.encoder": SWIN_T,
        "models.dino.encoder": DINO_S,
    }
    return settings_with(small | (overrides or {}))


def trained(settings, store, folder, code=""):
    """The unpack and train stages, with their outputs in `folder`."""
    from thyroseg.training import checkpoints, loop  # Most tests do without torch.

    unpack_other_models(settings, store, folder)
    resume = folder / "resume" / checkpoints.hash_run(settings, store, code)
    return loop.train(settings, store, loop.Folders(folder, resume, folder / "model"))


def thyroseg(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def ellipse(shape, centre, radii, degrees=0, spacing=(1, 1)):
    """`centre` is x, y in pixels; `radii` are in the units of `spacing`."""
    y, x = np.indices(shape)
    x, y = (x - centre[0]) * spacing[0], (y - centre[1]) * spacing[1]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.hypot((x * cos + y * sin) / radii[0], (y * cos - x * sin) / radii[1]) <= 1


def scan_of(mask, seed=0):
    """Bright speckle, dark on the mask."""
    noise = np.random.default_rng(seed).integers(-12, 13, mask.shape)
    return (np.where(mask, 34, 170) + noise).astype(np.uint8)


def simple_scan(radius=30):
    return scan_of(ellipse((200, 240), (100, 90), (radius, radius * 0.7)))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def lossless_jpeg(pixels, header=b""):
    """ITU T.81 annex H, predicting from the left. Each size of difference has a 4-bit code."""
    height, width, channels = pixels.shape
    predicted = np.roll(pixels.astype(int), 1, axis=1)
    predicted[1:, 0], predicted[0, 0] = pixels[:-1, 0], 128
    bits = ""
    for difference in (pixels - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        value = difference if difference > 0 else difference + 2**size - 1
        bits += f"{size:04b}" + (f"{value:0{size}b}" if size else "")
    bits += "1" * (-len(bits) % 8)
    scan = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\x00")
    ids = range(1, channels + 1)
    segments = {
        0xC3: [
            8,
            *height.to_bytes(2),
            *width.to_bytes(2),
            channels,
            *(n for i in ids for n in (i, 17, 0)),
        ],
        0xC4: [0, 0, 0, 0, 9, *[0] * 12, *range(9)],
        0xDA: [channels, *(n for i in ids for n in (i, 0)), 1, 0, 0],
    }
    body = b"".join(bytes([255, mark, 0, len(data) + 2, *data]) for mark, data in segments.items())
    return b"\xff\xd8" + header + body + scan + b"\xff\xd9"


def region(box, cm, units=3, spatial_format=1):
    item = Dataset()
    item.RegionSpatialFormat = spatial_format
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box[:2]
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box[2:]
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = cm
    return item


def dicom(pixels, photometric="MONOCHROME2", bits=8, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = UltrasoundImageStorage, generate_uid()
    dataset.Modality, dataset.PatientName, dataset.PatientID = "US", PATIENT, PATIENT
    dataset.set_pixel_data(pixels, photometric, bits)
    dataset.update(tags)
    return dataset


def encapsulated(dataset, syntax, codestreams):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate(codestreams)
    dataset["PixelData"].VR = "OB"
    return dataset


def dicom_bytes(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def write_files(root, files):
    """From each path to pixels, saved as its extension says, or to text or bytes."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            content = encoded(content, Image.registered_extensions()[path.suffix.lower()])
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


@cache
def phantom(seed):
    return make_phantom(seed, (96, 128))


def mask_of(seed):
    return phantom(seed).nodule * np.uint8(255)


def phantom_pairs(seeds, image="images/{}.png", mask="masks/{}.png"):
    return {image.format(seed): phantom(seed).image for seed in seeds} | {
        mask.format(seed): mask_of(seed) for seed in seeds
    }


def table_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def audited(root, labels=None, use=None, **choices):
    manifest = read_manifest(root, Choices(labels, **choices), use)
    manifest.check_trainable()
    return manifest


def audited_with_masks(root, labels=None, **choices):
    """The manifest, and each scan's outlines by its id."""
    masks = {}

    def keep(scan, pixels):
        masks[scan.id] = pixels.outlines

    return audited(root, labels, keep, **choices), masks


def kept(audit):
    return {scan.id: scan.place for scan in audit.scans}


def places(audit):
    assert not audit.findings.problems
    return {scan.name: str(scan.place) for scan in audit.scans}


def left_out(audit):
    return {row.name: row.left_out for row in audit.rows if row.left_out}


def problems(audit):
    return "\n".join(line for lines in audit.findings.problems.values() for line in lines)


def video_bytes(frames, container="mp4", codec="libx264", **options):
    write_video(file := io.BytesIO(), frames, container, codec, **options)
    return file.getvalue()


def drifting(places, shape=(200, 240), radius=20):
    """A frame for each list of centres, over tissue that stays the same."""
    tissue = cv2.resize(np.random.default_rng(0).uniform(140, 220, (25, 30)), shape[::-1])
    frames = []
    for seed, centres in enumerate(places):
        mask = np.zeros(shape, bool)
        for centre in centres:
            mask |= ellipse(shape, centre, (radius, 0.7 * radius))
        noise = np.random.default_rng(seed).integers(-12, 13, shape)
        frames.append((np.where(mask, 34, tissue) + noise).astype(np.uint8))
    return np.stack(frames)


def darker_than(level, path, size=64, trained_on=()):
    """A bundle like DARK_IS_NODULE, with another grey level for its edge."""
    graph = onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["": 20]>
        dark (float[1, 1, {size}, {size}] grey) => (float[1, 1, {size}, {size}] probability)
        <float level = {{{level / 255}}}, float gain = {{40.0}}> {{
            below = Sub(level, grey)  logit = Mul(below, gain)  probability = Sigmoid(logit)
        }}"""
    )
    stock = read_bundle(DARK_IS_NODULE).description
    description = stock.model_copy(update={"preprocessing": Preprocessing(image_size=size)})
    sketches = b"".join(map(make_sketch, trained_on))
    Bundle(description, graph.SerializeToString(), sketches).write(path)
    return path
