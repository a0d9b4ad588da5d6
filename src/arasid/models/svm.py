"""Support vector machines with a Gaussian kernel: trained by scikit-learn, stored and run as plain arrays."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from arasid.storage.names import stored
from arasid.util.arrays import Array

KERNEL_WIDTH = 0.7  # over the number of features, which are standardised


@stored("svm", "support weights offset")
@dataclass(frozen=True)
class Svm:
    support: Array
    weights: Array
    offset: float

    @staticmethod
    def fit(features: Array, targets: Array) -> "Svm":
        """A regressor or, for true and false targets, a classifier whose output is positive for true."""
        from sklearn.svm import SVC, SVR

        gamma = KERNEL_WIDTH / features.shape[1]
        machine = SVC(C=3, gamma=gamma) if targets.dtype == bool else SVR(C=1, gamma=gamma, epsilon=0.08)
        machine.fit(features, targets)
        support = machine.support_vectors_.astype(np.float32)
        return Svm(support, machine.dual_coef_[0], float(machine.intercept_[0]))

    def __call__(self, features: Array) -> float:
        """The output for one example (features,)."""
        gaps = self.support - features.astype(np.float32)
        distances = np.einsum("ij,ij->i", gaps, gaps)
        return float(np.exp(-KERNEL_WIDTH / len(features) * distances) @ self.weights + self.offset)


@stored("classifier", "classes machines")
@dataclass(frozen=True)
class Classifier:
    """One machine for each pair of classes, and a vote."""

    classes: tuple[int, ...]
    machines: tuple[Svm, ...]

    @staticmethod
    def fit(features: Array, labels: Array) -> "Classifier":
        """From `features` (examples, features) and whole-number `labels` (examples,)."""
        classes = tuple(np.unique(labels).tolist())
        pairs = [(np.isin(labels, pair), pair[1]) for pair in combinations(classes, 2)]
        return Classifier(classes, tuple(Svm.fit(features[rows], labels[rows] == high) for rows, high in pairs))

    def __call__(self, features: Array) -> int:
        """The class of one example (features,)."""
        pairs = zip(combinations(self.classes, 2), self.machines, strict=True)
        votes = [high if machine(features) > 0 else low for (low, high), machine in pairs]
        return max(self.classes, key=votes.count)
