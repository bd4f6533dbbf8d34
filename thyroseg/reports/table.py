"""One table, as Markdown, LaTeX, CSV and HTML."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from thyroseg.common.spreadsheets import keep_as_text
from thyroseg.evaluation.intervals import Estimate

Cell = str | int | float | Estimate | None
Rows = Sequence[Mapping[str, Cell]]
LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Table:
    name: str
    """Of its CSV file."""
    title: str
    rows: Rows
    notes: Sequence[str] = ()
    number_format: str = ".4f"
    data: Rows | None = None
    """What the CSV holds, where that is more than a reader is shown."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """From each shell command to the label of the row that it makes."""
    printed: Rows | None = None
    caption: str | None = None
    """What LaTeX gets in place of the rows and the notes, where those would not fit a page."""

    def as_markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\|<*`&\[]|\b_)", r"\\\1", text)

        header, *body = [f"| {' | '.join(map(escaped, line))} |" for line in self._lines()]
        grid = "\n".join([header, "|" + "---|" * len(_columns(self.rows)), *body])
        script = [f"```sh\n{self._script()}\n```"] if self.commands else []
        parts = [f"## {escaped(self.title)}", grid, *map(escaped, self.notes), *script]
        return "\n\n".join(parts) + "\n"

    def as_latex(self) -> str:
        """Needs the booktabs and adjustbox packages."""

        def escaped(text: str) -> str:
            return text.translate(str.maketrans(LATEX))

        def stacked(heading: str) -> str:
            return r"\shortstack[l]{" + r"\\".join(map(escaped, heading.split(", "))) + "}"

        columns, *cells = self._lines(self.printed)
        header = " & ".join(map(stacked, columns)) + r" \\"
        body = [" & ".join(map(escaped, line)) + r" \\" for line in cells]
        notes = [self.caption] if self.caption else self.notes
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(' '.join([f'{self.title}.', *notes]))}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
        ]
        return "\n".join(lines) + "\n"

    def as_html(self) -> str:
        def row(line: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in line)}</tr>"

        header, *body = self._lines()
        grid = row(header, "th") + "".join(row(line, "td") for line in body)
        notes = "".join(f'<p class="note">{html.escape(note)}</p>' for note in self.notes)
        if self.commands:
            script = html.escape(self._script())
            notes += f"<details><summary>Each row's command</summary><pre>{script}</pre></details>"
        title = html.escape(self.title)
        return f'<h3>{title}</h3><div class="wide"><table>{grid}</table></div>{notes}'

    def as_csv(self) -> str:
        rows = [_flattened(row) for row in self.data or self.rows]
        text = io.StringIO()
        writer = csv.DictWriter(text, _columns(rows), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def _script(self) -> str:
        lines = (f"{command}  # {self._shown(label)}" for command, label in self.commands.items())
        return "\n".join(
            ["# Start each from the default settings: `git checkout params.yaml`.", *lines]
        )

    def _lines(self, rows: Rows | None = None) -> list[list[str]]:
        rows = rows or self.rows
        columns = _columns(rows)
        return [columns, *([self._shown(row.get(key)) for key in columns] for row in rows)]

    def _shown(self, cell: Cell) -> str:
        match cell:
            case None:
                return ""
            case Estimate():
                return "{} ({} to {})".format(*map(self._shown, cell))
            case float():
                return format(cell, self.number_format)
            case int():
                return f"{cell:,}"
        return " ".join(cell.split())


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _flattened(row: Mapping[str, Cell]) -> dict[str, Cell]:
    flat: dict[str, Cell] = {}
    for key, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {key: cell.value, f"{key} low": cell.low, f"{key} high": cell.high}
        else:
            flat[key] = cell
    return {key: _for_spreadsheet(cell) for key, cell in flat.items()}


def _for_spreadsheet(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return keep_as_text(cell)
    return round(cell, 6) if isinstance(cell, float) else cell
