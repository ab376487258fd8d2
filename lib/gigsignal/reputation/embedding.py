"""Component A: learns the competencies from counts of skill sets. Runs on the driver."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from gensim.models import Word2Vec
from scipy import sparse, special
from scipy.sparse.linalg import lsqr
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from gigsignal.reputation.competencies import MIN_SPREAD, Norms, Vocabulary, flatten
from gigsignal.reputation.model import MappedSkill

_DIMENSIONS = 32
_TOKENS = 400_000  # The corpus has this many skills, drawn from the sets, so a small market gets many epochs.
_MAX_EPOCHS = 100
_SHARPNESS = 8.0  # multiplies a skill's cosine to each cluster before the softmax
_MIN_WEIGHT = 0.05  # Smaller weights become 0, so that each HMM can skip most contracts.
_MAX_LEARNED = 3000
_MIN_SKILL_CONTRACTS = 5  # A rarer skill is not learned, but takes the weights of the skills that it appears with.
_MIN_COVERAGE = 0.8  # Rare skills are learned too, until the learned ones make up this share of all mentions.
_EASE_PRIOR_COUNT = 10.0
_MAPPED_SKILLS = 120
_TOP_SKILLS = 8


def learn_norms(sets: pd.DataFrame, competencies: int, seed: int) -> tuple[Norms, list[list[str]], list[MappedSkill]]:
    """The norms, each competency's most typical skills, and a map of the commonest skills.

    `sets` has a row for each combination of `skills` and `category`, in a canonical order, with its number of
    `contracts` and the `total` and `squares` of their ratings.
    """
    counts = common_skills(sets)
    vocabulary, contracts = Vocabulary(list(counts.index), {}), counts.to_numpy()
    with threadpool_limits(1):  # One thread adds in a fixed order, so the result is reproducible.
        vectors = _skill_directions(sets, vocabulary.learned, seed)
        weights = _soft_clusters(vectors, contracts, competencies, seed)
        places = skill_map(vectors[:_MAPPED_SKILLS], seed)
    typical = np.argsort(-contracts[:, None] * weights**3, axis=0, kind="stable").T
    owners = weights.argmax(axis=1)
    top_skills = [
        [vocabulary.learned[i] for i in order if owners[i] == d][:_TOP_SKILLS] for d, order in enumerate(typical)
    ]
    mapped = [
        MappedSkill(counts.index[i], x, y, int(owners[i]), int(contracts[i]))
        for i, (x, y) in enumerate(places.tolist())
    ]
    shares = contracts @ weights / contracts.sum() if len(contracts) else np.ones(1)
    return _with_ease(sets, vocabulary, np.vstack([weights, shares])), top_skills, mapped


def common_skills(sets: pd.DataFrame) -> pd.Series:
    """Counts the contracts of each skill that is common enough to be learned, commonest first."""
    rows, skills = flatten(sets.skills)
    counts = pd.Series(sets.contracts.to_numpy()[rows]).groupby(skills).sum()
    counts = counts.sort_values(ascending=False, kind="stable")
    needed = counts.cumsum() - counts < _MIN_COVERAGE * counts.sum()
    return counts[(counts >= _MIN_SKILL_CONTRACTS) | needed].head(_MAX_LEARNED)


def skill_vectors(
    sentences: Sequence[list[str]], counts: np.ndarray, skills: Sequence[str], dimensions: int, seed: int
) -> np.ndarray:
    """[2, skills, dimensions]: skip-gram word and context vectors, with a whole sentence as each word's context."""
    sizes = np.array([len(sentence) for sentence in sentences])
    # Training costs the square of a sentence's length, so long ones make the corpus shorter.
    draws = int(_TOKENS * counts.sum() / (counts @ (sizes * np.maximum(sizes / 4, 1))))
    draws = min(draws, _MAX_EPOCHS * int(counts.sum()))
    drawn = np.random.default_rng(seed).choice(len(sentences), draws, p=counts / counts.sum())
    model = Word2Vec(
        vector_size=dimensions,
        sg=1,
        window=sizes.max(),
        shrink_windows=False,
        sample=0,
        workers=1,
        seed=seed,
        min_count=1,
    )
    corpus = [sentences[index] for index in drawn]
    model.build_vocab([*corpus, list(skills)])
    model.train(corpus, total_examples=draws, epochs=1)
    rows = [model.wv.key_to_index[skill] for skill in skills]
    return np.array([model.wv.vectors[rows], model.syn1neg[rows]], dtype=float)


def skill_map(vectors: np.ndarray, seed: int) -> np.ndarray:
    """[skills, 2]: stochastic neighbour embedding, as in the paper's Figure 4."""
    if len(vectors) < 5 or vectors.shape[1] < 2:
        return np.c_[np.arange(len(vectors)), np.zeros(len(vectors))]
    embedding = TSNE(perplexity=min(15, len(vectors) / 3), max_iter=400, method="exact", random_state=seed)
    return embedding.fit_transform(vectors)


def _skill_directions(sets: pd.DataFrame, skills: list[str], seed: int) -> np.ndarray:
    if len(skills) < 2:
        return np.ones((len(skills), 1))
    known = set(skills)
    # The category joins the sentence as one more word. It is the only context of a skill that is asked for alone.
    sentences = [
        [skill for skill in names if skill in known] + ([f"IN {category}"] if category and len(names) else [])
        for names, category in zip(sets.skills, sets.category, strict=True)
    ]
    # Word vectors alone put a skill near its substitutes. Adding the context vectors draws in its companions too.
    vectors = skill_vectors(sentences, sets.contracts.to_numpy(), skills, _DIMENSIONS, seed).sum(axis=0)
    return _unit(vectors - vectors.mean(axis=0))


def _soft_clusters(vectors: np.ndarray, contracts: np.ndarray, count: int, seed: int) -> np.ndarray:
    """[skills, competencies]: each skill's weight in each cluster. The competency with most contracts is first."""
    if len(vectors) <= count:
        return np.eye(len(vectors), max(len(vectors), 1))
    clusters = KMeans(count, n_init=10, random_state=seed).fit(vectors, sample_weight=contracts)
    weights = special.softmax(_SHARPNESS * vectors @ _unit(clusters.cluster_centers_).T, axis=1)
    weights *= (weights >= _MIN_WEIGHT) | (weights == weights.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights[:, np.argsort(-contracts @ weights, kind="stable")]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _with_ease(sets: pd.DataFrame, vocabulary: Vocabulary, weights: np.ndarray) -> Norms:
    counts = sets.contracts.to_numpy()
    mean = float(sets.total.sum() / counts.sum())
    spread = float(np.sqrt(max(sets.squares.sum() / counts.sum() - mean**2, MIN_SPREAD**2)))
    excess = (sets.total - mean * counts) / spread
    design = sparse.diags_array(np.sqrt(counts)) @ vocabulary.means(sets.skills)
    ease = lsqr(design, excess.to_numpy() / np.sqrt(counts), damp=np.sqrt(_EASE_PRIOR_COUNT), atol=1e-10, btol=1e-10)[0]
    return Norms(vocabulary, weights, mean, spread, ease)
