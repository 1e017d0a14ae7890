"""A world as SVG."""

import math

from examples.arena import game
from examples.arena.physics import Shape

_COLOURS = "#0072b2", "#d55e00", "#000000"  # of the players and the bot


def picture(world: game.World) -> str:
    parts = []
    for n, body in enumerate(world.bodies):
        (x, y), (width, height) = body.position.to_float(), body.half.to_float()
        if body.shape is Shape.BOX:
            shape = f'path d="M{-width:.2f} {-height:.2f}H{width:.2f}V{height:.2f}H{-width:.2f}Z"'
            colour = "#e6b566" if body.inverse_mass else "#777777"
        else:
            shape, colour = f'circle r="{width:.2f}"', _COLOURS[n] if n <= game.BOT else "#9ccfb9"
        place = f"translate({x:.2f} {y:.2f}) rotate({math.degrees(body.angle.to_float()):.1f})"
        parts.append(f'<{shape} transform="{place}" fill="{colour}"/>')
    for shot in world.shots:
        x, y = shot.position.to_float()
        parts.append(f'<circle r="0.15" cx="{x:.2f}" cy="{y:.2f}" fill="{_COLOURS[shot.owner]}"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -{game.HEIGHT + 1} {game.WIDTH + 2} '
        f'{game.HEIGHT + 2}" style="background: white">\n'
        '<g transform="scale(1 -1)" stroke="#444444" stroke-width="0.04">\n'
        + "\n".join(parts)
        + "\n</g>\n</svg>\n"
    )
