"""A function's slots against its safepoints as a figure, for papers. Pages draw it as a table."""

from matplotlib.figure import Figure

from passlab.report.blocks import Plot
from passlab.report.plots import canvas
from passlab.report.slots import Picture


def slot_map(picture: Picture, name: str) -> Plot:
    def draw() -> Figure:
        points = enumerate(picture.safepoints, start=1)
        figure, axes = canvas.rows(
            [f"{number} {point.callee}" for number, point in points], right=0.1
        )
        shades = picture.shades()
        stays = [stay for stay in picture.stays() if stay.value]
        axes.bar(
            [stay.slot for stay in stays],
            [stay.length - 0.12 for stay in stays],
            width=0.9,
            bottom=[stay.first - 0.44 for stay in stays],
            color=[canvas.SERIES[shades[stay.value] % len(canvas.SERIES)] for stay in stays],
            alpha=0.3,
        )
        for stay in stays:
            middle = stay.first + (stay.length - 1) / 2
            turn = 90 if picture.slots > 6 else 0
            label = canvas.short(stay.value, 9)
            axes.text(stay.slot, middle, label, ha="center", va="center", size=6, rotation=turn)
        canvas.ticks(axes.xaxis, "{:g}".format, range(0, picture.slots, picture.slots // 12 + 1))
        axes.grid(visible=False)
        axes.set(xlabel="slot", xlim=(-0.6, picture.slots - 0.4))
        return figure

    return Plot(name, picture.variant, "", draw)
