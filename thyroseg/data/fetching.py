"""Picks the sources that the settings ask for."""

from pathlib import Path

from thyroseg.data.folder import fetch_folder
from thyroseg.data.healthy import fetch_healthy_folder, own_healthy_folder
from thyroseg.data.phantom import generate_healthy_phantoms, generate_phantoms
from thyroseg.data.raw import RawIndex
from thyroseg.data.tn3k import fetch_healthy_tg3k, fetch_tn3k
from thyroseg.settings.fetch import FetchSettings


def fetch_data(settings: FetchSettings, raw: Path) -> RawIndex:
    if settings.phantoms:
        if settings.healthy:
            generate_healthy_phantoms(raw, settings.phantoms)
        return generate_phantoms(raw, settings.phantoms, settings.glands)
    if own := settings.healthy and own_healthy_folder():
        fetch_healthy_folder(raw, own)
    needs_tg3k = settings.healthy and not own
    if not settings.path:
        return fetch_tn3k(raw, settings.glands, needs_tg3k, settings.peak_masks)
    if needs_tg3k:
        fetch_healthy_tg3k(raw)
    return fetch_folder(raw, Path(settings.path), settings.choices)
