"""What a notebook shows. All of the user's text is escaped here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape

from orrery._labels import human_unit
from orrery._record import Record

_MOST_ROWS = 12
_MOST_NAMES = 8


@dataclass
class Report:
    """A report's views, which a notebook shows in a frame of that height in pixels."""

    html: str = field(repr=False)
    height: int = 900

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Orrery report" srcdoc="{escape(self.html)}" '
            'sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: {self.height:d}px; border: 0"></iframe>'
        )


def table(caption: str, rows: Sequence[Sequence[object]]) -> str:
    """The first row is the head."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (f"{x:.4g}" if isinstance(x, float | complex) else x for x in cells)
        opening = f'<{tag} style="text-align: left">'
        return "".join(
            ["<tr>", *(f"{opening}{escape(str(x))}</{tag}>" for x in texts), "</tr>"]
        )

    body = [line("td", row) for row in rows[1 : 1 + _MOST_ROWS]]
    if len(rows) > 1 + _MOST_ROWS:
        body.append(line("td", [f"and {len(rows) - 1 - _MOST_ROWS} more"]))
    above = f"<p>{escape(caption)}</p>" if caption else ""
    head = line("th", rows[0])
    return f"{above}<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def describe_model(model: Record) -> str:
    layout = model.layout
    state = " x ".join(map(str, layout.shape)) or "one value"
    names = _listed(layout.names) or layout.quantity
    rows = [
        [f"{model.name}@{model.version}", model.family],
        ["state", f"{state}: {names}" if names else state],
        ["inputs", _listed([one.name for one in model.inputs])],
        ["parameters", _listed([one.name for one in model.parameters])],
        ["fitted to", f"{model.data.snapshots:,} snapshots"],
        ["dt", _duration(layout.dt, layout) if layout.dt else ""],
    ]
    if scores := model.validation:
        own = scores.models[0].forecast
        best = min(scores.baselines, key=lambda one: one.forecast.mean_error)
        span = _duration(scores.lead_times[-1], layout)
        rows += [
            ["held-out error", f"{_percent(own.mean_error)} in runs of {span}"],
            ["best baseline", f"{_percent(best.forecast.mean_error)}: {best.model}"],
        ]
    rows += [["warning", warning] for warning in model.warnings]
    return table("", [row for row in rows if row[1]])


def describe_scores(scores: Record, layout: Record) -> str:
    rows = [["", "error", "within 10% for", "in the 90% interval", "projection error"]]
    for one in (*scores.models, *scores.baselines):
        cells = ["", "", ""]
        if run := one.forecast:
            short = run.horizon < scores.lead_times[0]
            horizon = "under one step" if short else _duration(run.horizon, layout)
            cells = [_percent(run.mean_error), horizon, _percent(run.coverage)]
        rows.append([one.model, *cells, _percent(one.projection_error)])
    return table(scores.verdict, rows)


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MOST_NAMES], *["..."] * (len(names) > _MOST_NAMES)])


def _percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return ""
    return "under 0.001%" if 0 < share < 1e-5 else f"{float(f'{100 * share:.3g}'):g}%"


def _duration(time: float, layout: Record) -> str:
    factor, unit = human_unit(time, layout.time_unit)
    amount = f"{factor * time:.4g}"
    unit = unit or ("time units" if layout.dt else "steps")
    return f"{amount} {unit[:-1] if amount == '1' and unit[3:].endswith('s') else unit}"
