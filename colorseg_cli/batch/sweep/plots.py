"""Line plots in SVG, small enough to inline by the dozen."""

from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 330, 220, 52, 14, 26, 48
MAX_TICKS = 9
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#777777")


def line_plot(title: str, axis: str, ticks: Sequence[str], lines: Mapping[str, Sequence[float | None]]) -> str:
    """Plot each line's values against evenly spaced ticks."""
    values = [value for line in lines.values() for value in line if value is not None]
    low, high = min(values, default=0), max(values, default=0)
    span = high - low or 1

    def x(index: int) -> float:
        return round(LEFT + (index + 0.5) * (WIDTH - LEFT - RIGHT) / len(ticks), 1)

    def y(value: float) -> float:
        return round(HEIGHT - BOTTOM - (value - low) / span * (HEIGHT - TOP - BOTTOM), 1)

    parts = [f'<text x="{LEFT}" y="14" class="title">{escape(title)}</text>']
    for level in dict.fromkeys((low, (low + high) / 2, high)):
        parts.append(f'<path class="rule" d="M{LEFT} {y(level)}H{WIDTH - RIGHT}"/>')
        parts.append(f'<text x="{LEFT - 5}" y="{y(level) + 4}" text-anchor="end">{level:.3g}</text>')
    crowded = sum(map(len, ticks[:MAX_TICKS])) > 36
    for place, index in enumerate(range(0, len(ticks), -(-len(ticks) // MAX_TICKS))):
        baseline = HEIGHT - BOTTOM + 16 + 12 * (crowded and place % 2)
        parts.append(f'<text x="{x(index)}" y="{baseline}" text-anchor="middle">{escape(ticks[index])}</text>')
    parts.append(f'<text x="{(LEFT + WIDTH - RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle">{escape(axis)}</text>')
    for color, (name, line) in zip(COLORS, lines.items(), strict=False):
        points = [(x(index), y(value), value) for index, value in enumerate(line) if value is not None]
        parts.append(f'<polyline fill="none" stroke="{color}" points="{" ".join(f"{a},{b}" for a, b, _ in points)}"/>')
        for a, b, value in points if len(points) <= 40 else ():
            parts.append(
                f'<circle cx="{a}" cy="{b}" r="3" fill="{color}"><title>{escape(name)} {value:.4f}</title></circle>'
            )
    label = escape(f"{title} against {axis}")
    return f'<svg width="{WIDTH}" height="{HEIGHT}" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def legend(names: Sequence[str]) -> str:
    return " ".join(
        f'<span style="color:{color}">● {escape(name)}</span>' for color, name in zip(COLORS, names, strict=False)
    )
