"""The frame of the report: one HTML file that loads nothing."""

import base64
import html
from collections.abc import Mapping
from pathlib import Path

from thyroseg.common.version import __version__

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto; max-width: 84rem; padding: 0 1rem }
h2 { border-top: 1px solid #bbb; margin-top: 3rem; padding-top: 1rem }
.wide, pre { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ddd; padding: .25rem .6rem; text-align: left }
td { white-space: nowrap }
th { border-bottom-color: #333; vertical-align: bottom }
.note { color: #444; font-size: 13px; margin: .4rem 0; max-width: 60rem }
img { display: block; margin: 1.5rem 0; max-width: 100% }
"""


def embedded(picture: Path, description: str) -> str:
    content = base64.b64encode(picture.read_bytes()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/png;base64,{content}">'


def page_of(sections: Mapping[str, str]) -> str:
    """From each section's heading to its HTML."""
    links, bodies = [], []
    for number, (heading, body) in enumerate(sections.items(), start=1):
        links.append(f'<li><a href="#s{number}">{html.escape(heading)}</a></li>')
        bodies.append(f'<h2 id="s{number}">{html.escape(heading)}</h2>{body}')
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>thyroseg report</title><style>{STYLE}</style><h1>thyroseg report</h1>"
        f"<p>Built from run records by thyroseg {__version__}. Research software, not a medical "
        "device. Where this page shows scans, share it only as you would share them.</p>"
        f"<ul>{''.join(links)}</ul>{''.join(bodies)}</html>\n"
    )
