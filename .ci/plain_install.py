"""Uses the package as `pip install .` leaves it: a still, a clip, each format and the server.

Run it with that environment's Python, in an empty folder. `make plain-install` does so.
"""

import csv
import importlib.util
import json
import subprocess
import sys
import urllib.request
from pathlib import Path

import av
import numpy as np
import pydicom
from PIL import Image

CHECKOUT = Path(__file__).resolve().parents[1]
COMMAND = Path(sys.executable).with_name("thyroseg")
FORMATS = ("dicom-seg", "dicom-sr", "nrrd", "coco")


def write_scans(folder: Path) -> None:
    """Saves the example as a picture, as a video and as a DICOM loop."""
    still = np.asarray(Image.open(CHECKOUT / "examples/phantom.png").convert("L"))
    still = still[: len(still) // 2 * 2, : still.shape[1] // 2 * 2]
    frames = np.stack([np.roll(still, shift, axis=1) for shift in range(6)])
    folder.mkdir()
    Image.fromarray(still).save(folder / "still.png")
    with av.open(folder / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=still.shape[1], height=len(still))
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    loop = pydicom.Dataset()
    loop.set_pixel_data(frames, "MONOCHROME2", 8)
    loop.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    loop.StudyInstanceUID, loop.SeriesInstanceUID = (pydicom.uid.generate_uid() for _ in range(2))
    loop.save_as(folder / "loop.dcm", enforce_file_format=True)


def check_command(scans: Path, out: Path) -> None:
    def predict(*arguments: str | Path) -> None:
        command = [COMMAND, "predict", *arguments, "--out", out, "--spacing", "0.1"]
        subprocess.run(command, check=True)

    predict(scans, "--format", "nrrd")
    predict(scans / "loop.dcm", *(f"--format={kind}" for kind in FORMATS))
    with (out / "lesions.csv").open(encoding="utf-8-sig") as file:
        sizes = {row["file"]: float(row["max_diameter_mm"]) for row in csv.DictReader(file)}
    assert sizes.keys() == {"still.png", "clip.mp4", "loop.dcm"}, sizes
    assert np.ptp(list(sizes.values())) < 0.5, sizes
    assert pydicom.dcmread(out / "dicom-seg/loop.dcm").NumberOfFrames == 6
    assert pydicom.dcmread(out / "dicom-sr/loop.dcm").Modality == "SR"
    assert len(list(out.glob("nrrd/*"))) == 6
    assert len(json.loads((out / "coco.json").read_text())["annotations"]) == 6


def check_server(clip: Path) -> None:
    header = b'--part\r\nContent-Disposition: form-data; name="file"; filename="clip.mp4"\r\n\r\n'
    form = header + clip.read_bytes() + b"\r\n--part--\r\n"
    kind = {"Content-Type": "multipart/form-data; boundary=part"}
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[1].decode()
            assert b"thyroseg" in fetch(address).read()
            answer = json.load(fetch(urllib.request.Request(f"{address}/api/predict", form, kind)))
        finally:
            server.terminate()
    assert (len(answer["frames"]), len(answer["lesions"])) == (6, 1)


if __name__ == "__main__":
    assert not importlib.util.find_spec("torch"), "this is not the light install"
    write_scans(Path("scans"))
    check_command(Path("scans"), Path("results"))
    check_server(Path("scans/clip.mp4"))
    print(f"The plain install works, with PyAV {av.__version__}.")
