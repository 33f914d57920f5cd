"""Sorting neighbors by (distance, position), in place."""

from vicinal.core.machine.kernels import inner, shared
from vicinal.values.table import Array

_RUN = 8


@inner
def precedes(distance: float, position: int, other_distance: float, other_position: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (position < other_position))


@inner
def _insert(
    distances: Array, positions: Array, first: int, place: int, distance: float, position: int
) -> None:
    """Add a neighbor to the sorted stretch from `first` up to `place`, which it overwrites."""
    while place > first and precedes(distance, position, distances[place - 1], positions[place - 1]):
        distances[place], positions[place] = distances[place - 1], positions[place - 1]
        place -= 1
    distances[place], positions[place] = distance, position


@shared
def sort(distances: Array, positions: Array, spare_distances: Array, spare_positions: Array) -> None:
    """A merge sort whose comparisons do not branch, since none of them can be predicted."""
    count = len(distances)
    for place in range(count):
        _insert(distances, positions, place - place % _RUN, place, distances[place], positions[place])
    width = _RUN
    while width < count:
        _merge_runs(distances, positions, spare_distances, spare_positions, count, width)
        _merge_runs(spare_distances, spare_positions, distances, positions, count, 2 * width)
        width *= 4


@inner
def _merge_runs(
    distances: Array,
    positions: Array,
    merged_distances: Array,
    merged_positions: Array,
    count: int,
    width: int,
) -> None:
    for start in range(0, count, 2 * width):
        middle, stop = min(start + width, count), min(start + 2 * width, count)
        left, right, place = start, middle, start
        while left < middle and right < stop:
            from_right = precedes(distances[right], positions[right], distances[left], positions[left])
            taken = left + (right - left) * from_right
            merged_distances[place], merged_positions[place] = distances[taken], positions[taken]
            left, right, place = left + 1 - from_right, right + from_right, place + 1
        rest = (left if left < middle else right) - place
        for last in range(place, stop):
            merged_distances[last], merged_positions[last] = distances[rest + last], positions[rest + last]
