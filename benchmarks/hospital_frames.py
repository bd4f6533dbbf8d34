"""Validation scans as a hospital's files show them: in pairs, beside a name, and in colour.

python -m benchmarks.hospital_frames    # after `dvc repro fetch`
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import typer

import thyroseg
from benchmarks.validation_scans import ModelName, mask_in, validation_scans
from tests.synthetic.colour_scans import COLOURINGS, OVERLAYS
from tests.synthetic.disturbances import Case
from tests.synthetic.dual_views import LAYOUTS, dual_view, fitted
from tests.synthetic.lettered_frames import LETTERINGS, measure_legible
from thyroseg import Model, load_model
from thyroseg.common import paths
from thyroseg.common.threads import in_threads
from thyroseg.evaluation.image import ImageScore
from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.wiping import keep_tissue_alone

# Of a name's ink. Less is a part of one letter.
READABLE = 0.01


def dice(mask: np.ndarray, truth: np.ndarray) -> float:
    return ImageScore.of("", np.ascontiguousarray(mask), truth).dice


def alone(model: Model, case: Case) -> float:
    return dice(mask_in(case.grey, model), case.truth)


def in_pairs(model: Model, cases: list[Case], name: str) -> None:
    def scored(start: int) -> tuple[float, float, bool]:
        pair = cases[start], fitted(cases[start + 1], cases[start], LAYOUTS[name])
        frame, *boxes = dual_view(pair[0].grey, pair[1].grey, LAYOUTS[name])
        (found,) = thyroseg.predict(frame, model).frames
        assert found.mask is not None
        mask = found.mask
        dices = (dice(box.of(mask), c.truth) for box, c in zip(boxes, pair, strict=True))
        return fmean(alone(model, case) for case in pair), fmean(dices), len(found.panes) == 2

    single, paired, parted = np.mean(list(in_threads(scored, range(0, len(cases) - 1, 2))), axis=0)
    print(f"{name}: Dice {paired:.4f}, alone {single:.4f}; two panes found in {parted:.1%}")


def beside_a_name(cases: list[Case], name: str) -> None:
    def shows_ink(seed: int) -> bool:
        frame, ink, _ = LETTERINGS[name](cases[seed].grey, np.random.default_rng(seed))
        return measure_legible(frame, ink) > READABLE

    count = sum(in_threads(shows_ink, range(len(cases))))
    print(f"a name {name}: some of it is shown in {count} of {len(cases)}")


def in_colour(model: Model, cases: list[Case], name: str) -> None:
    def scored(seed: int) -> float | None:
        rgb = (COLOURINGS | OVERLAYS)[name](cases[seed].grey, np.random.default_rng(seed))
        (found,) = thyroseg.predict(rgb, model).frames
        return None if found.mask is None else dice(found.mask, cases[seed].truth)

    dices = [each for each in in_threads(scored, range(len(cases))) if each is not None]
    score = f", Dice {fmean(dices):.4f}" if dices else ""
    print(f"{name}: {len(dices)} of {len(cases)} measured{score}")


def main(raw: Path = paths.RAW, chosen: ModelName = "accurate") -> None:
    model = load_model(chosen)
    cases = [Case(*sample.image_and_mask(raw)) for sample in validation_scans(model, raw)]
    split = sum(len(find_panes(case.grey)) != 1 for case in cases)
    plain = fmean(in_threads(lambda case: alone(model, case), cases))
    print(f"plain: Dice {plain:.4f}; {split} of {len(cases)} taken for a dual view")
    changed = [
        (keep_tissue_alone(grey, find_panes(grey)) != grey)[truth].mean() for grey, truth in cases
    ]
    print(f"of a nodule's pixels, its overlay changes at most {max(changed):.2%}")
    for name in LAYOUTS:
        in_pairs(model, cases, name)
    for name in LETTERINGS:
        beside_a_name(cases, name)
    for name in COLOURINGS | OVERLAYS:
        in_colour(model, cases, name)


if __name__ == "__main__":
    typer.run(main)
