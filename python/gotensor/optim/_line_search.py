"""A line search for the strong Wolfe conditions: Nocedal and Wright's algorithms 3.5 and 3.6."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gotensor._C import Tensor

# The shares of the first slope that the loss must fall by, and that the slope must shrink to.
_DECREASE = 1e-4
_CURVATURE = 0.9


class Point(NamedTuple):
    """The loss at some distance along the line."""

    distance: float
    loss: float
    slope: float
    gradient: Tensor


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, distance: float, resolution: float, budget: int
) -> Point:
    """Returns a point that meets the conditions, or else the best one that it found.

    It tries distance and then up to budget more, and none closer together than resolution.
    """

    def too_high(point: Point) -> bool:
        return point.loss > start.loss + _DECREASE * point.distance * start.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Stride out until a minimum lies between the last two points.
    behind, ahead = start, probe(distance)
    for strides in range(budget):
        if too_high(ahead) or (strides > 1 and ahead.loss >= behind.loss):
            break
        if flat(ahead):
            return ahead
        if ahead.slope >= 0:
            break
        nearest = ahead.distance + 0.01 * (ahead.distance - behind.distance)
        behind, ahead = ahead, probe(_cubic_minimum(behind, ahead, nearest, 10 * ahead.distance))
    else:
        return start if start.loss <= ahead.loss else ahead

    best, other = (behind, ahead) if behind.loss <= ahead.loss else (ahead, behind)
    was_near_end = False
    for _ in range(budget - strides):
        left, right = sorted((best.distance, other.distance))
        if right - left < resolution:
            break
        distance = _cubic_minimum(best, other, left, right)
        # A guess beside an end barely narrows the interval, so two in a row aren't allowed.
        margin = 0.1 * (right - left)
        inner = min(max(distance, left + margin), right - margin)
        if inner != distance and (was_near_end or not left < distance < right):
            distance = inner
        was_near_end = inner != distance
        point = probe(distance)
        if too_high(point) or point.loss >= best.loss:
            best, other = (best, point) if best.loss <= point.loss else (point, best)
        elif flat(point):
            return point
        else:
            past_minimum = point.slope * (other.distance - best.distance) >= 0
            best, other = point, best if past_minimum else other
    return best


def _cubic_minimum(a: Point, b: Point, least: float, most: float) -> float:
    """Returns where the cubic through two points has its minimum, kept within bounds."""
    width = b.distance - a.distance
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width if width else math.nan
    discriminant = bend * bend - a.slope * b.slope
    if discriminant >= 0:
        root = math.copysign(math.sqrt(discriminant), width)
        if divisor := b.slope - a.slope + 2 * root:
            return min(most, max(least, b.distance - width * (b.slope + root - bend) / divisor))
    return (least + most) / 2
