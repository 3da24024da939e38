"""From a first guess and some answers to every sample's class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..clustering.graph import Codes
from ..clustering.threads import one_thread
from .regression import fit_softmax
from .space import Guess, Rows

FREEDOM, STEPS, MOST_REGRESSED = 30.0, 30, 1000
ROUNDS, SHARPNESS = 4, 1.5
# The weights of the regression, the neighbours' votes and the discriminant analysis.
REGRESSION, VOTES, DISCRIMINANT = 0.5, 2.0, 0.3
LOWEST_LOG = -5.0  # the discriminant is surer than it has a right to be
AXES_A_CLASS = 8  # with fewer, it only repeats the groups that the encoder was trained towards

# A group counts as this many answers, and adds this to its members' logits. Each answer that was
# asked for there leaves a tenth of both. One that was offered counts less, and a correction not
# at all: people offer what they see is wrong, which says nothing of the rest.
GUESS_ANSWERS, GUESS_LOGIT, TRUST_LEFT, OFFERED = 15.0, 2.0, 0.1, 0.2

FOLDS, FEWEST_TO_CALIBRATE = 5, 10
PRIOR_SPREAD = 0.3  # of the log of the temperature
EASIER = 1.25  # than the answered samples, which were picked for being doubtful


@dataclass(frozen=True)
class Lesson:
    """Classes are numbered from 0, and `of_groups` gives each of the guess's groups its own."""

    guess: Guess
    of_groups: Rows
    rows: Rows
    classes: Rows
    asked: NDArray[np.bool_]

    @property
    def class_count(self) -> int:
        return int(np.r_[self.of_groups, self.classes].max()) + 1

    @cached_property
    def logits(self) -> Codes:
        """(N, classes). An answered sample has those that it would get if it had no pin."""
        return self._learned(np.ones(len(self.rows), bool))

    @cached_property
    def held_out(self) -> Codes:
        """Each answered sample's logits, learned without its own answer."""
        logits = np.zeros((len(self.rows), self.class_count), np.float32)
        folds = np.argsort(np.argsort(self.classes, kind="stable")) % FOLDS
        for fold in np.unique(folds):
            logits[folds == fold] = self._learned(folds != fold)[self.rows[folds == fold]]
        return logits

    @cached_property
    def probabilities(self) -> Codes:
        """At the temperature that best tells which held-out answers are predicted."""
        shares: Codes = softmax(self._sharpness() * self.logits, axis=1)
        shares[self.rows] = np.eye(self.class_count, dtype=np.float32)[self.classes]
        return shares

    def _sharpness(self) -> float:
        if self.asked.sum() < FEWEST_TO_CALIBRATE:
            return 1.0
        logits = self.held_out[self.asked]
        is_right = logits.argmax(1) == self.classes[self.asked]

        def cost(log: float) -> float:
            best = softmax(np.exp(log) * logits, axis=1).max(1).clip(1e-4, 1 - 1e-4)
            surprise = -np.log(np.where(is_right, best, 1 - best)).sum()
            return float(surprise + (log / PRIOR_SPREAD) ** 2 / 2)

        return EASIER * float(np.exp(minimize_scalar(cost, bounds=(-3, 3)).x))

    @cached_property
    def _confirms(self) -> NDArray[np.bool_]:
        return np.equal(self.of_groups[self.guess.groups[self.rows]], self.classes)

    @cached_property
    def _trust(self) -> Codes:
        """(N,) in each sample's group. One whose class has no answer keeps it all."""
        groups, count = self.guess.groups, len(self.of_groups)
        heard = np.bincount(
            groups[self.rows], np.where(self.asked, 1, OFFERED * self._confirms), count
        )
        trust: Codes = (TRUST_LEFT ** (heard * np.isin(self.of_groups, self.classes))).astype("f4")
        return trust[groups]

    @one_thread("blas")
    def _learned(self, is_used: NDArray[np.bool_]) -> Codes:
        """A regression on the answers, which the pile's own shape then corrects, round by round."""
        space, one_hot = self.guess.space, np.eye(self.class_count, dtype=np.float32)
        rows, answers = self.rows[is_used], one_hot[self.classes[is_used]]
        guessed = self._trust[:, None] * one_hot[self.of_groups[self.guess.groups]]
        regressed = self._regressed(
            rows, answers, ~self._confirms[is_used] | self.asked[is_used], guessed
        )
        logits = regressed + GUESS_LOGIT * guessed
        fixed = REGRESSION * regressed + GUESS_LOGIT * guessed
        discriminant = DISCRIMINANT * min(1, space.ridge.axis_count / AXES_A_CLASS / len(one_hot))
        for _ in range(ROUNDS):
            shares = softmax(SHARPNESS * logits, axis=1)
            shares[rows] = answers
            likelihoods = log_softmax(space.ridge.log_likelihoods(shares), axis=1).clip(LOWEST_LOG)
            logits = fixed + VOTES * space.graph.averaged(shares) + discriminant * likelihoods
        return logits

    def _regressed(
        self, rows: Rows, answers: Codes, is_telling: NDArray[np.bool_], guessed: Codes
    ) -> Codes:
        guess, features = self.guess, self.guess.space.features
        # Of very many answers, each class gets its turn, and its doubtful ones are likelier.
        luck = np.random.default_rng(0).random(len(rows)) * np.where(is_telling, 0.1, 1)
        taken = np.argsort(luck * (answers @ answers.sum(0)))[:MOST_REGRESSED]

        stand_ins = np.setdiff1d(guess.stand_ins, self.rows)
        stand_ins = stand_ins[self._trust[stand_ins] > 0.005]
        weights, groups = np.square(guess.typicality[stand_ins]) + 1e-3, guess.groups[stand_ins]
        weights = (GUESS_ANSWERS * weights / np.bincount(groups, weights)[groups]).astype(
            np.float32
        )
        targets = np.r_[answers[taken], weights[:, None] * guessed[stand_ins]]
        if not len(targets):
            return np.zeros_like(guessed)
        slopes = fit_softmax(features[np.r_[rows[taken], stand_ins]], targets, FREEDOM, STEPS)
        return log_softmax(features @ slopes, axis=1)  # type: ignore[no-any-return]
