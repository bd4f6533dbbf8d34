"""The store, augmentation and the plan of batches."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

from tests.builders import ellipse, settings_with, small_settings
from thyroseg.data.preprocessing import build_store
from thyroseg.data.raw import read_raw_index
from thyroseg.scan_area.grid import to_model_input
from thyroseg.settings.stages import PreprocessSettings
from thyroseg.settings.train import Augmentation
from thyroseg.training.augmentation import Augmenter
from thyroseg.training.batches import Request, Samples
from thyroseg.training.plan import Plan


def test_the_store_holds_what_prediction_would_see(raw, store):
    grey, _ = read_raw_index(raw).samples[7].image_and_mask(raw)
    np.testing.assert_array_equal(store.samples[7, 0], to_model_input(grey, 64).pixels)
    assert len(pickle.dumps(store)) < 1000


def test_statistics_are_of_each_folds_training_images(store):
    for fold in store.index.folds:
        assert sorted(fold.train + fold.val) == list(range(20))
        pixels = store.samples[list(fold.train), 0] / 255
        assert (fold.mean, fold.std) == pytest.approx((pixels.mean(), pixels.std()))


def test_test_images_do_not_reach_the_store(raw, store, tmp_path):
    changed = shutil.copytree(raw, tmp_path / "raw")
    tests = list(changed.glob("*/test-*"))
    for path in tests:
        Image.new("L", (50, 50), 255).save(path)
    assert (
        tests and build_store(changed, tmp_path, PreprocessSettings(image_size=64)) == store.index
    )


def test_the_mask_moves_with_the_image():
    augment = Augmenter(
        Augmentation(horizontal_flip=0.5, vertical_flip=0.5, rotate_degrees=15, zoom=0.2, shift=0.1)
    )
    shape = ellipse((64, 64), (24, 28), (14, 8)) * np.uint8(255)
    results = [augment(shape, shape, seed) for seed in range(20)]
    assert all(((image > 127) != (mask > 127)).sum() <= 4 for image, mask in results)
    assert len({image.tobytes() for image, _ in results}) > 12


def test_transforms_draw_apart_from_each_other():
    augment = Augmenter(Augmentation(horizontal_flip=0.5, vertical_flip=0.5))
    corner = np.array([[1, 0], [0, 0]], np.uint8)
    assert {augment(corner, corner, seed)[0].argmax() for seed in range(30)} == {0, 1, 2, 3}


def test_intensity_changes_are_mild_and_spare_the_mask(store):
    augment = Augmenter(Augmentation(brightness=0.1, contrast=0.1, gamma=0.1, noise=0.03))
    image, mask = np.array(store.samples[0])
    for seed in range(10):
        changed, same = augment(image, mask, seed)
        assert np.array_equal(same, mask)
        assert 0.8 < np.corrcoef(changed.ravel(), image.ravel())[0, 1] < 1


def test_a_worker_gives_the_same_batch(store):
    samples = Samples(store, settings_with({}).train.recipe.augment)
    batches = [[Request(0, 32, 1), Request(0, 32, 2)]]
    (here,), (there,) = (DataLoader(samples, batch_sampler=batches, num_workers=n) for n in (0, 1))
    assert torch.equal(here, there) and not torch.equal(here[0], here[1])


def test_an_epoch_has_each_sample_once_in_a_new_order():
    plan = Plan(small_settings({"train.batch_size": 8}).train, tuple(range(100, 117)))
    first, second = (
        [r.row for batch in plan.list_batches(epoch) for r in batch] for epoch in (1, 2)
    )
    assert first != second and sorted(first) == sorted(second) == list(range(100, 117))
    assert [len(batch) for batch in plan.list_batches(1)] == [6, 6, 5]


@pytest.mark.parametrize("max_steps", [1, 7, 100])
def test_max_steps_shortens_the_whole_schedule(max_steps):
    settings = settings_with({"train.max_steps": max_steps, "train.epochs": 10}).train
    plan = Plan(settings, tuple(range(160)))
    assert sum(len(plan.list_batches(epoch + 1)) for epoch in range(plan.epochs)) == max_steps
    assert plan.find_size(max_steps - 1) == settings.recipe.image_size
    assert 0 < plan.find_lr_factor(max_steps - 1) <= 2 / max_steps


def test_the_polynomial_schedule_is_torchs():
    plan = Plan(settings_with({"recipe": "gong", "train.epochs": 2}).train, tuple(range(80)))
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    oracle = torch.optim.lr_scheduler.PolynomialLR(optimizer, total_iters=10, power=0.9)
    for step in range(10):
        assert plan.find_lr_factor(step) == pytest.approx(oracle.get_last_lr()[0])
        optimizer.step()
        oracle.step()
