"""report.html: one page that needs no other file and no script."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from ...scoring.metrics import DIRECTIONS, mean
from .plots import COLORS, legend, line_plot
from .ranking import Ranking, Row

MAX_RANKED = 200
MAX_PICTURED_SETTINGS = 40
MAX_FAILURES = 50

STYLE = """
body { font: 14px system-ui, sans-serif; margin: 2em; color: #222 }
h2 { margin-top: 1.8em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #ddd; white-space: nowrap }
small, .note { color: #666 }
.scroll { overflow: auto; max-height: 85vh }
thead th { position: sticky; top: 0; background: #fff }
.sheet th, .sheet td { padding: 3px; text-align: center; font-size: 12px; white-space: normal; overflow-wrap: anywhere }
.sheet img { display: block; width: 160px; height: 120px; object-fit: contain }
svg text { font-size: 11px; fill: #444 } svg .title { font-weight: bold; font-size: 13px } .rule { stroke: #ddd }
"""


def report_page(ranking: Ranking, match: str | None, pictures: Mapping[str, Sequence[str]]) -> str:
    best = ranking.describe(ranking.ranked[0]) if ranking.metric in ranking.metrics else "undefined"
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>colorseg sweep</title><style>{STYLE}</style>
<h1>colorseg sweep</h1>
<p>{len(ranking.grid)} settings on {len(ranking.scores)} images. Best by {ranking.metric}: <b>{escape(best)}</b>.
{f"Classes are matched by the rule <b>{match}</b>." if match else "There is no ground truth."}</p>
{_failures(ranking)}
<h2>Ranking</h2>
<p class="note">Mean ± standard deviation over the images; ↑ means that higher is better.
{f"These are the best {MAX_RANKED}; summary.csv has all." if len(ranking.grid) > MAX_RANKED else ""}</p>
{_ranking(ranking)}
<h2>Optima</h2>
<p class="note">ODS is the best single setting for all images; OIS takes the best setting for each image.</p>
{_optima(ranking)}
{"".join(_plots(ranking, key) for key in ranking.keys)}
<h2>Contact sheet</h2>
<p class="note">{len(pictures)} images, evenly spaced, under the best settings, each with its {ranking.metric}.</p>
{_contact_sheet(ranking, pictures)}
</html>
"""
    return page.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _table(header: Iterable[str], rows: Iterable[Iterable[str]], name: str) -> str:
    """Cells are HTML."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        f'<div class="scroll"><table class="{name}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def _titled(metric: str) -> str:
    return f"{metric} {'↑' if DIRECTIONS[metric] > 0 else '↓'}"


def _failures(ranking: Ranking) -> str:
    errors = {name: row["error"] for name, image in ranking.scores.items() for row in image if "error" in row}
    items = "".join(f"<li>{escape(name)}: {escape(error)}</li>" for name, error in list(errors.items())[:MAX_FAILURES])
    return f"<h2>{len(errors)} failed, and left out of the means</h2><ul>{items}</ul>" if errors else ""


def _ranking(ranking: Ranking) -> str:
    def spread(row: Row, metric: str) -> str:
        deviation = row[f"{metric}_std"]
        return _number(row[metric]) + ("" if deviation is None else f" <small>± {deviation:.2g}</small>")

    rows = (
        [
            *(escape(str(row[key])) for key in ("rank", *ranking.keys, "images")),
            *(spread(row, m) for m in ranking.metrics),
        ]
        for row in ranking.ranked[:MAX_RANKED]
    )
    return _table(["rank", *ranking.keys, "images", *map(_titled, ranking.metrics)], rows, "ranking")


def _optima(ranking: Ranking) -> str:
    rows = (
        [_titled(row["metric"]), _number(row["ods"]), _number(row["ois"]), escape(ranking.describe(row))]
        for row in ranking.optima()
    )
    return _table(["metric", "ODS", "OIS", "ODS setting"], rows, "optima")


def _plots(ranking: Ranking, key: str) -> str:
    """Plot each metric against one key, with a line for each value of another key that has few."""
    options = {name: list(dict.fromkeys(row[name] for row in ranking.rows)) for name in ranking.keys}
    if len(options[key]) < 2:
        return ""
    split = next(
        (name for name in options if name not in (key, "seed") and 1 < len(options[name]) <= len(COLORS)), None
    )
    groups: dict[str, dict[Any, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in ranking.rows:
        groups[f"{split}={row[split]}" if split else "mean"][row[key]].append(row)
    plots = (
        line_plot(
            _titled(metric),
            key,
            [str(option) for option in options[key]],
            {
                name: [mean(row[metric] for row in group[option]) for option in options[key]]
                for name, group in groups.items()
            },
        )
        for metric in ranking.metrics
    )
    others = ", ".join(name for name in options if name not in (key, split))
    note = f'<span class="note">averaged over {others}</span>' if others else ""
    return f"<h2>By {key}</h2><p>{legend(list(groups)) if split else ''} {note}</p>{''.join(plots)}"


def _contact_sheet(ranking: Ranking, pictures: Mapping[str, Sequence[str]]) -> str:
    def figure(data: str, caption: str) -> str:
        return (f'<img loading="lazy" alt="" src="data:image/jpeg;base64,{data}">' if data else "") + escape(caption)

    shown = ranking.ranked[:MAX_PICTURED_SETTINGS]
    rows = (
        [
            figure(images[0], name),
            *(
                figure(images[row["setting"]], _number(ranking.scores[name][row["setting"] - 1].get(ranking.metric)))
                for row in shown
            ),
        ]
        for name, images in pictures.items()
    )
    return _table(["image", *(f"{row['rank']}. {escape(ranking.describe(row))}" for row in shown)], rows, "sheet")
