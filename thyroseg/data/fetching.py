"""Picks the sources that the settings ask for."""

from pathlib import Path

from thyroseg.data.folder import fetch_folder
from thyroseg.data.healthy import fetch_healthy_folder, own_healthy_folder, store_healthy
from thyroseg.data.phantom import generate_healthy_phantoms, generate_phantoms
from thyroseg.data.raw import RawIndex
from thyroseg.data.tn3k import fetch_healthy_tg3k, fetch_tn3k, own_copy
from thyroseg.settings.fetch import FetchSettings


def fetch_data(settings: FetchSettings, raw: Path) -> RawIndex:
    """Stores the data set, and beside it any healthy scans that are at hand."""
    if settings.phantoms:
        store_healthy(raw, generate_healthy_phantoms(settings.phantoms), settings.healthy)
        return generate_phantoms(raw, settings.phantoms, settings.glands)
    if own := own_healthy_folder():
        fetch_healthy_folder(raw, own, settings.healthy)
    if not settings.path:
        return fetch_tn3k(raw, settings, takes_healthy=not own)
    if not own and own_copy():  # Training on a folder downloads nothing.
        fetch_healthy_tg3k(raw, settings.healthy)
    return fetch_folder(raw, Path(settings.path), settings.choices)
