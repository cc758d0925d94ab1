"""TripletCell's four ways from an embedding to probabilities."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .algebra import group_means, nearest

Annotator = Callable[[Tensor], Tensor]
N_NEIGHBOURS = 6


def knn(landmarks: Tensor, types: Tensor) -> Annotator:
    """A vote of the nearest reference cells, weighted by distance."""
    members = F.one_hot(types).float()

    def vote(embedding: Tensor) -> Tensor:
        distances, near = nearest(embedding, landmarks, N_NEIGHBOURS)
        weights = F.normalize((distances + 1e-6).rsqrt(), p=1)
        return F.embedding_bag(near, members, per_sample_weights=weights, mode="sum")

    return vote


def mean(landmarks: Tensor, types: Tensor) -> Annotator:
    """Cosine similarity to each type's mean."""
    centres = F.normalize(group_means(landmarks, types, int(types.max()) + 1)[0])
    return lambda embedding: (10 * F.normalize(embedding) @ centres.T).softmax(1)


def forest(landmarks: Tensor, types: Tensor) -> Annotator:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(random_state=0).fit(landmarks.cpu().numpy(), types.cpu().numpy())
    return lambda embedding: torch.from_numpy(model.predict_proba(embedding.cpu().numpy())).to(embedding)


def svm(landmarks: Tensor, types: Tensor) -> Annotator:
    """An RBF machine for each type against the rest, with a logistic curve on their margins."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    points, truth = landmarks.cpu().numpy(), types.cpu().numpy()
    machines = OneVsRestClassifier(SVC(random_state=0)).fit(points, truth)
    curve = LogisticRegression(class_weight="balanced", max_iter=1000)
    curve.fit(machines.decision_function(points).reshape(len(points), -1), truth)

    def proba(embedding: Tensor) -> Tensor:
        margins = machines.decision_function(embedding.cpu().numpy()).reshape(len(embedding), -1)
        return torch.from_numpy(curve.predict_proba(margins)).to(embedding)

    return proba


ANNOTATORS = {annotator.__name__: annotator for annotator in (knn, forest, svm, mean)}
