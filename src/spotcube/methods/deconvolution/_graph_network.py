"""A graph convolutional network of two layers without biases (Kipf and Welling 2017), trained with Adam."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

# A network that has learned only the mean shares comes within about 1% of the best constant's loss.
_LEARNED = 0.98


def propagation(links: np.ndarray, nodes: int) -> sparse.csr_matrix:
    """The normalised adjacency of distinct undirected links. As in DSTG, each node is linked to itself twice."""
    one_way = sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), shape=(nodes, nodes))
    adjacency = one_way + one_way.T + 2 * sparse.identity(nodes)
    scale = sparse.diags((adjacency @ np.ones(nodes)) ** -0.5)
    return (scale @ adjacency @ scale).astype(np.float32).tocsr()


@dataclass
class GraphNetwork:
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def random(cls, inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> "GraphNetwork":
        shapes = (inputs, hidden), (hidden, outputs)
        return cls(*((rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(np.float32) for shape in shapes))

    def forward(self, graph: sparse.csr_matrix, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden layer, and the log of each node's shares."""
        hidden = np.maximum(graph @ (features @ self.first), 0)
        return hidden, special.log_softmax(graph @ (hidden @ self.second), axis=1)

    def train(
        self,
        graph: sparse.csr_matrix,
        features: np.ndarray,
        labels: np.ndarray,
        nodes: tuple[np.ndarray, np.ndarray],
        *,
        epochs: int,
        learning_rate: float,
        patience: int,
        persist: bool = False,
    ) -> bool:
        """Minimise cross-entropy on the first set of `nodes`, until that on the second passes its recent mean.

        Tells whether the network then clearly beats every constant answer there.
        With `persist` it does not stop early until it does.
        """
        training, validation = nodes
        learned_loss = _LEARNED * special.entr(labels[validation].mean(axis=0)).sum()
        weights = self.first, self.second
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in weights]
        hidden, logs = self.forward(graph, features)
        losses = []
        for epoch in range(1, epochs + 1):
            error = np.zeros_like(logs)
            error[training] = (np.exp(logs[training]) - labels[training]) / len(training)
            error = graph @ error
            gradients = features.T @ (graph @ (error @ self.second.T * (hidden > 0))), hidden.T @ error
            rate = learning_rate * (1 - 0.999**epoch) ** 0.5 / (1 - 0.9**epoch)
            for layer, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.001 * (gradient**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
            hidden, logs = self.forward(graph, features)
            losses.append(-(labels[validation] * logs[validation]).sum(axis=1).mean())
            rising = epoch > patience + 1 and losses[-1] > np.mean(losses[-patience - 1 : -1])
            if rising and (losses[-1] < learned_loss or not persist):
                break
        return bool(losses[-1] < learned_loss)
