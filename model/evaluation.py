"""Scores a model on held-out frames, beside a guess that ignores the image."""

import numpy as np
from pydantic import BaseModel

from affordmap.labeler.schema import AFFORDANCES, Labels, pack_labels
from affordmap.model.metrics import Scores, Tally
from affordmap.model.predictor import Predictor
from affordmap.model.splits import Fold
from affordmap.model.survey import Entries, Progress, Survey, spread

TESTED_FRAMES, MAJORITY_FRAMES, WORST_FRAMES = 400, 200, 6
"""The first two are for each game."""


class Miss(BaseModel):
    source: int
    position: int
    errors: int
    """Wrong pixels, counted for each affordance."""


class Evaluation(BaseModel):
    model: Scores
    majority: Scores
    games: dict[str, Scores]
    worst: list[Miss]


def majority_labels(survey: Survey, train: Entries, game: str, shape: tuple[int, ...]) -> Labels:
    """What each pixel mostly is in training frames of this size: the game's own, if there are any."""
    train = train[(train["shape"] == shape).all(axis=1)]
    own = train[survey.game_of(train) == game]
    present, known = np.zeros((*shape, len(AFFORDANCES)), np.uint16), np.zeros(shape, np.uint16)
    for frame in map(survey.frame, spread(own if len(own) else train, MAJORITY_FRAMES)):
        present += frame.mask
        known += frame.known
    return pack_labels(2 * present > known[..., None], np.ones(shape, bool))


def tally(predictor: Predictor, survey: Survey, entries: Entries) -> Tally:
    frames = map(survey.frame, entries)
    return sum((Tally.of(frame.labels, predictor.labels(frame.image)) for frame in frames), Tally())


def evaluate(predictor: Predictor, survey: Survey, fold: Fold, progress: Progress) -> Evaluation:
    games = survey.game_of(fold.test)
    tallies, baseline = {str(game): Tally() for game in np.unique(games)}, Tally()
    worst: dict[int, Miss] = {}
    for game in tallies:
        entries = spread(fold.test[games == game], TESTED_FRAMES)
        shapes = {tuple(shape) for shape in entries["shape"].tolist()}
        majorities = {shape: majority_labels(survey, fold.train, game, shape) for shape in shapes}
        for done, entry in enumerate(entries, 1):
            frame = survey.frame(entry)
            counts = Tally.of(frame.labels, predictor.labels(frame.image))
            tallies[game] += counts
            baseline += Tally.of(frame.labels, majorities[frame.labels.shape])
            # One of each near-identical set, so that the worst frames are different ones.
            if entry["gist"] not in worst or counts.errors > worst[entry["gist"]].errors:
                worst[entry["gist"]] = Miss(
                    source=entry["source"], position=entry["position"], errors=counts.errors
                )
            progress(f"Testing {fold.name} on {game}", done, len(entries))
    return Evaluation(
        model=sum(tallies.values(), Tally()).scores(),
        majority=baseline.scores(),
        games={game: counts.scores() for game, counts in tallies.items()},
        worst=sorted(worst.values(), key=lambda miss: -miss.errors)[:WORST_FRAMES],
    )
