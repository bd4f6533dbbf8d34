"""Checks `train.init_from` and `train.teachers` before any data is touched."""

from thyroseg.bundle.archive import SHIPPED, bundle_path, read_bundle
from thyroseg.bundle.description import Description
from thyroseg.common.errors import UserError
from thyroseg.common.own_code import own_names
from thyroseg.common.paths import BUNDLE, BUNDLES
from thyroseg.settings.models import ARCHITECTURES
from thyroseg.settings.named import architecture_of, own_model_options
from thyroseg.settings.params import Params
from thyroseg.settings.train import NamedBundle, NetworkSettings, Recipe, Teacher


def resolve_init_from(params: Params) -> tuple[NamedBundle, Description]:
    named, theirs = _checked("train.init_from", params.train.init_from, params)
    if theirs.model != params.model:
        raise UserError(
            f"train.init_from={named.bundle} is another network; add -S model={theirs.model}"
        )
    return named, theirs


def resolve_teacher(given: str, params: Params, recipe: Recipe) -> Teacher:
    named, theirs = _checked("train.teachers", given, params)
    if theirs.model not in (*ARCHITECTURES, *own_names()):
        raise UserError(f"train.teachers={given} is a {theirs.model}, which this project lacks")
    if theirs.is_boxed != recipe.boxed:
        raise UserError(f"train.teachers={given}: a teacher needs a box only if its student does")
    architecture, options = architecture_of(theirs.model), params.models.get(theirs.model, {})
    network = NetworkSettings(
        name=theirs.model,
        builder=architecture.builder,
        image_size=theirs.preprocessing.image_size,
        channels=1,
        pretrained=False,
        encoder=theirs.encoder,
        switches={switch: bool(options.get(switch)) for switch in architecture.switches},
        own_options=own_model_options(theirs.model, params),
    )
    return Teacher(**dict(named), network=network)


def _checked(key: str, given: str, params: Params) -> tuple[NamedBundle, Description]:
    """Names the bundle by its content, so that DVC sees it change."""
    setting, dataset, fold = f"{key}={given}", params.data.dataset, params.data.fold
    # Anywhere else, git and a queued experiment would not have it.
    if given not in SHIPPED and not bundle_path(given).resolve().is_relative_to(BUNDLES.resolve()):
        raise UserError(
            f"{setting}: choose accurate, fast, or a bundle in {BUNDLES}/. For the last run: "
            f"cp {BUNDLE.as_posix()} {BUNDLES}/first.thyroseg"
        )
    bundle = read_bundle(given)
    if bundle.members:
        raise UserError(f"{setting} is an ensemble; name the bundles that it was made of")
    seen = bundle.description.training_data
    both_tn3k = seen["dataset"] == dataset == "tn3k"
    if both_tn3k and seen["fold"] != fold:
        raise UserError(f"{setting} was trained on the scans that fold {fold} validates on")
    may_overlap = "phantom" not in (seen["dataset"], dataset) and not both_tn3k
    if may_overlap and bundle.trained_on is None:
        raise UserError(
            f"{setting} does not list the scans that it was trained on, so it could be scored on "
            "them; make it again with this release"
        )
    return NamedBundle(bundle=given, sha256=bundle.sha256), bundle.description
