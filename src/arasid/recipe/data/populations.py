"""Who is tested against whom. Everyone against everyone would grow with the square of the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from arasid.recipe.data.datadir import Utterance
from arasid.util.arrays import chunks, seeded

MOST_PEOPLE = 48  # each job holds all their models: 1.3 GB for 81 of 2048 Gaussians each


@dataclass(frozen=True)
class Population:
    """People who may share a home, and the rows of the tests that they are scored against."""

    people: Sequence[str]
    rows: list[int]


def _fold(speaker: str) -> str:
    return speaker.partition("@")[2]


def populations(people: Sequence[str], tests: Sequence[Utterance]) -> list[Population]:
    """Speaker ids that end in @fold stay within their fold. A talker who is not enrolled visits one population."""
    found = []
    for fold in sorted(set(map(_fold, people))):
        own = [name for name in people if _fold(name) == fold]
        # Shuffled, because neighbouring ids often share a sex or a site.
        mixed = [own[index] for index in seeded("populations").permutation(len(own))]
        found += [Population(sorted(part), []) for part in chunks(mixed, MOST_PEOPLE)]
    places = {name: population for population in found for name in population.people}
    for row, test in enumerate(tests):
        places.setdefault(test.speaker, found[len(places) % len(found)]).rows.append(row)
    return [population for population in found if population.rows]
