"""The exact learner against a brute-force reference, and against TiMBL."""

import math
import subprocess
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mbner.errors import InputError, ModelError, UsageError
from mbner.learners.exact.encoding import encode_numbers
from mbner.learners.exact.memory import ExactMemory
from mbner.settings import VOTES, WEIGHTINGS
from mbner.storage.state import StateReader

EPSILON = 2.0**-52
MIXED_METRICS = ["mvdm", "overlap", "numeric", "ignore", "mvdm", "numeric"]


def generate_data(
    seed, row_count, class_count=4, value_counts=(2, 3, 30, 4, 60, 5), unseen_count=0
):
    """Return rows of small integers with skewed frequencies, and classes that depend on them."""
    rng = np.random.default_rng(seed)
    skewed = rng.random((row_count, len(value_counts))) ** 2
    rows = (skewed * (np.array(value_counts) + unseen_count)).astype(np.int64)
    noise = rng.integers(class_count, size=row_count) * (rng.random(row_count) < 0.3)
    return rows, (rows[:, 0] + rows[:, 2] // 4 + rows[:, 4] + noise) % class_count


def encode_symbols(rows, metrics):
    """Spread symbols over 64 bits, as hashes are, and encode the numeric columns."""
    is_numeric = np.array(metrics) == "numeric"
    return np.where(is_numeric, encode_numbers(rows), rows * 0x2545F4914F6CDD1D)


class BruteForceMemory:
    """IB1 by a linear scan, given the feature weights."""

    def __init__(self, rows, classes, metrics, weights, threshold=1):
        self.rows, self.classes, self.metrics = rows, classes.tolist(), metrics
        self.weights, self.threshold = weights, threshold
        self.used_features = [
            feature for feature, metric in enumerate(metrics) if metric != "ignore"
        ]

    def compute_value_distance(self, feature, left, right):
        column = self.rows[:, feature]
        if left == right:
            return 0.0
        if self.metrics[feature] == "numeric" and np.ptp(column):
            return abs(left - right) / np.ptp(column)
        p, q = (Counter(np.array(self.classes)[column == value]) for value in (left, right))
        if self.metrics[feature] != "mvdm" or min(p.total(), q.total()) < self.threshold:
            return 1.0
        return sum(abs(p[c] / p.total() - q[c] / q.total()) for c in p | q) / 2

    def compute_contributions(self, query):
        contributions = np.zeros(self.rows.shape)
        for feature in self.used_features:
            values, inverse = np.unique(self.rows[:, feature], return_inverse=True)
            distances = [
                self.compute_value_distance(feature, query[feature], value) for value in values
            ]
            contributions[:, feature] = self.weights[feature] * np.array(distances)[inverse]
        return contributions

    def rank_rows(self, query, excluded_rows=()):
        """Return a (distance, rows) pair for each distance rank, nearest first."""
        distances, ranks = self.compute_contributions(query).sum(axis=1), []
        for row in np.argsort(distances, kind="stable").tolist():
            if row in excluded_rows:
                continue
            if not ranks or distances[row] - ranks[-1][0] >= EPSILON:
                ranks.append((distances[row], []))
            ranks[-1][1].append(row)
        return ranks

    def sum_votes(self, ranks, k, votes):
        totals = Counter()
        for distance, rank_members in ranks[:k]:
            weight = 1.0
            if votes == "inverse_distance":
                weight = 1 / (distance + EPSILON)
            elif votes == "exponential":
                weight = math.exp(-2 * distance)
            elif votes == "inverse_linear" and 1 < k <= len(ranks):
                weight = (ranks[k - 1][0] - distance) / (ranks[k - 1][0] - ranks[0][0])
            for class_id, count in Counter(self.classes[row] for row in rank_members).items():
                totals[class_id] += count * weight
        return totals

    def classify_query(self, query, ranks, k, votes):
        def find_top_classes(totals):
            return [c for c in totals if max(totals.values()) - totals[c] < EPSILON]

        totals = self.sum_votes(ranks, k, votes)
        exact_matches = [
            row for row in ranks[0][1] if (self.rows[row] == query)[self.used_features].all()
        ]
        if k == 1 and exact_matches:
            totals = Counter(self.classes[row] for row in exact_matches)
        extended_totals = self.sum_votes(ranks, k + 1, votes)
        if len(find_top_classes(totals)) > 1 and len(find_top_classes(extended_totals)) == 1:
            totals = extended_totals
        winner = max(
            find_top_classes(totals), key=lambda c: (self.classes.count(c), -self.classes.index(c))
        )
        return winner, totals


@pytest.mark.parametrize(
    ("metrics", "weighting", "threshold", "class_count"),
    [
        (["overlap"] * 6, "none", 1, 4),
        (["overlap"] * 6, "gain_ratio", 1, 4),
        (["mvdm"] * 6, "gain_ratio", 1, 4),
        (["mvdm"] * 6, "shared_variance", 25, 4),
        (["mvdm"] * 6, "gain_ratio", 1, 240),
        (["numeric"] * 6, [0.125, 0, 0.25, 0.0625, 0.25, 0.125], 1, 3),
        (MIXED_METRICS, "gain_ratio", 2, 45),
    ],
)
def test_votes_from_one_search_match_linear_scan(metrics, weighting, threshold, class_count):
    rows, classes = generate_data(0, 1500, class_count)
    queries = np.vstack([generate_data(1, 25, unseen_count=2)[0], rows[:10]])
    memory = ExactMemory.fit(
        encode_symbols(rows, metrics),
        classes,
        metric=metrics,
        weighting=weighting,
        mvdm_threshold=threshold,
    )
    reference = BruteForceMemory(rows, classes, metrics, memory.weights, threshold)
    expected_ranks = [reference.rank_rows(query) for query in queries]
    ranks = memory.search_ranks(encode_symbols(queries, metrics), k=5)
    for k, votes in product([1, 2, 5], VOTES):
        decision = ranks.count_votes(k, votes, decay=2)
        for i, query in enumerate(queries):
            winner, totals = reference.classify_query(query, expected_ranks[i], k, votes)
            assert decision.classes[i] == winner
            expected = [totals[c] for c in range(memory.class_count)]
            assert_allclose(decision.votes[i], expected, atol=1e-9)
        assert_array_equal(decision.probabilities.argmax(axis=1), decision.classes)
        two_pass_decision = memory.classify_queries(encode_symbols(queries, metrics), k, votes, 2)
        assert all(map(np.array_equal, two_pass_decision, decision))


@given(
    seed=st.integers(0, 10**6),
    row_count=st.integers(1, 150),
    metrics=st.lists(st.sampled_from(["overlap", "mvdm", "numeric"]), min_size=6, max_size=6),
    k=st.integers(1, 6),
    group_count=st.integers(1, 4),
)
def test_neighbours_match_linear_scan(seed, row_count, metrics, k, group_count):
    rows, classes = generate_data(seed, row_count, value_counts=(2, 2, 3, 1, 6, 2))
    queries = generate_data(seed + 1, 4, value_counts=(2, 2, 3, 1, 6, 2), unseen_count=1)[0]
    groups, query_groups = np.arange(row_count) % group_count, np.array([-1, 0, 1, 9])
    weights = np.array([4, 3, 2, 1, 2, 0]) / 64
    memory = ExactMemory.fit(
        encode_symbols(rows, metrics), classes, metric=metrics, weighting=weights, groups=groups
    )
    reference = BruteForceMemory(rows, classes, metrics, weights)
    results = memory.find_neighbours(encode_symbols(queries, metrics), k, groups=query_groups)
    decision = memory.search_ranks(
        encode_symbols(queries, metrics), k, groups=query_groups
    ).count_votes()
    for i, query in enumerate(queries):
        ranks = reference.rank_rows(
            query, excluded_rows=set(np.flatnonzero(groups == query_groups[i]))
        )
        actual = results[i]
        assert actual.rows.tolist() == [
            row for _, rank_members in ranks[:k] for row in sorted(rank_members)
        ]
        expected_contributions = reference.compute_contributions(query)[actual.rows]
        assert_allclose(actual.contributions, expected_contributions, atol=1e-12)
        assert_allclose(actual.contributions.sum(axis=1), actual.distances, atol=1e-12)
        if ranks:
            winner, totals = reference.classify_query(query, ranks, k, "majority")
            assert (decision.classes[i], decision.votes[i].sum()) == (winner, totals.total())


def test_results_do_not_depend_on_threads_or_query_order():
    rows, classes = generate_data(0, 3000)
    queries = generate_data(1, 5000, unseen_count=2)[0]
    memory = ExactMemory.fit(rows, classes, metric="mvdm")
    order = np.random.default_rng(0).permutation(len(queries))
    expected = memory.search_ranks(queries, 3).count_votes(votes="inverse_linear")
    shuffled = memory.search_ranks(queries[order], 3, jobs=2).count_votes(votes="inverse_linear")
    assert_array_equal(shuffled.classes, expected.classes[order])
    assert_array_equal(shuffled.votes, expected.votes[order])


def test_one_rank_can_contain_all_instances():
    rows = np.column_stack([np.arange(70_000), np.arange(70_000) % 5])
    memory = ExactMemory.fit(rows, rows[:, 0] % 7 == 0, weighting=[1, 0])
    decision = memory.search_ranks([[-1, 0], [-1, 1], [-1, 2], [65_541, 0], [5, 0]]).count_votes()
    assert decision.votes.tolist() == [[60_000, 10_000]] * 3 + [[0, 1], [1, 0]]


def test_search_accepts_empty_queries_and_k_above_instance_count():
    memory = ExactMemory.fit([[1], [2], [3]], [0, 1, 1])
    assert memory.search_ranks(np.empty((0, 1), int)).count_votes().votes.shape == (0, 2)
    assert memory.search_ranks([[1]], k=10**9).count_votes().votes.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "mdvm"}, "Did you mean 'mvdm'"),
        ({"metric": ["mvdm"]}, "1 metrics for 2 features"),
        ({"metric": "ignore"}, "Every feature is ignored"),
        ({"weighting": [1, -1]}, r"non-negative numbers, one per feature, got \[1, -1\]"),
        ({"weighting": [1, np.nan]}, "finite"),
        ({"mvdm_threshold": 0}, "`mvdm_threshold` must be an integer of at least 1, got 0"),
    ],
)
def test_fit_rejects_invalid_options(options, message):
    with pytest.raises(UsageError, match=message):
        ExactMemory.fit([[1, 2], [3, 4]], [0, 1], **options)


def test_search_rejects_wrong_column_count():
    with pytest.raises(InputError, match="have 1 features, but the memory has 2"):
        ExactMemory.fit([[1, 2], [3, 4]], [0, 1]).search_ranks([[1]])


def iterate_arrays(state):
    """Yield the parent dictionary and the key of each array in the nested `state`."""
    for name, value in state.items():
        if isinstance(value, dict):
            yield from iterate_arrays(value)
        elif isinstance(value, np.ndarray):
            yield state, name


def test_state_round_trips_and_corrupted_state_is_rejected_or_safe():
    rows, classes = generate_data(0, 400)
    queries = encode_symbols(generate_data(1, 50, unseen_count=2)[0], MIXED_METRICS)
    memory = ExactMemory.fit(encode_symbols(rows, MIXED_METRICS), classes, metric=MIXED_METRICS)
    state = memory.to_state()
    restored = ExactMemory.from_state(StateReader(state), 6, 4)
    expected = memory.search_ranks(queries, 3).count_votes()
    assert_array_equal(restored.search_ranks(queries, 3).count_votes().votes, expected.votes)
    rejected_count = 0
    for parent, name in list(iterate_arrays(state)):
        original = parent[name]
        for corrupted in (
            original[:-1],
            original[:0],
            original * 0,
            original + 100,
            -original,
            original[::-1],
        ):
            parent[name] = corrupted
            try:
                restored = ExactMemory.from_state(StateReader(state), 6, 4)
                decision = restored.search_ranks(queries, 3).count_votes()
                assert np.isfinite(decision.probabilities).all()
            except ModelError:
                rejected_count += 1
        parent[name] = original
    assert rejected_count > 100


TIMBL_WEIGHTS = dict(zip(WEIGHTINGS, ["gr", "ig", "x2", "sv", "nw"], strict=True))
TIMBL_VOTES = dict(zip(VOTES, ["Z", "ID", "IL", "ED:2"], strict=True))


def run_timbl(timbl, directory, rows, classes, queries, flags):
    """Return TiMBL's classes and feature weights."""
    np.savetxt(directory / "train", np.column_stack([rows, classes]), "%d")
    np.savetxt(directory / "test", np.column_stack([queries, np.zeros(len(queries))]), "%d")
    file_flags = ["-f", "train", "-t", "test", "-o", "out", "-W", "weights", "-FColumns"]
    subprocess.run([timbl, *file_flags, *flags], cwd=directory, check=True, capture_output=True)
    weights = {}
    for line in (directory / "weights").read_text().splitlines():
        fields = line.split()
        if fields[0] == "#" and len(fields) == 2:
            section = weights.setdefault(fields[1], [])
        elif fields[0] != "#":
            section.append(0.0 if fields[1] == "Ignore" else float(fields[1]))
    return np.loadtxt(directory / "out", int, ndmin=2)[:, -1], weights


@pytest.mark.parametrize(
    ("metrics", "metric_flag"),
    [(["overlap"] * 6, "O"), (["mvdm"] * 6, "M"), (MIXED_METRICS, "M:O2:N3,6:I4")],
)
@pytest.mark.parametrize(
    ("k", "weighting", "votes", "threshold"),
    [
        (1, "gain_ratio", "majority", 1),
        (1, "none", "inverse_distance", 1),
        (3, "gain_ratio", "majority", 3),
        (2, "information_gain", "majority", 1),
        (7, "shared_variance", "inverse_distance", 1),
        (4, "chi_squared", "inverse_distance", 2),
        (3, "gain_ratio", "exponential", 1),
    ],
)
def test_weights_and_predictions_match_timbl(
    timbl, tmp_path, metrics, metric_flag, k, weighting, votes, threshold
):
    rows, classes = generate_data(0, 600)
    queries = np.vstack([generate_data(1, 300, unseen_count=1)[0], rows[:200]])
    flags = [
        f"-m{metric_flag}",
        f"-k{k}",
        f"-w{TIMBL_WEIGHTS[weighting]}",
        f"-d{TIMBL_VOTES[votes]}",
    ]
    expected, weights = run_timbl(
        timbl, tmp_path, rows, classes, queries, [*flags, f"-L{threshold}"]
    )
    memory = ExactMemory.fit(
        encode_symbols(rows, metrics),
        classes,
        metric=metrics,
        weighting=weighting,
        mvdm_threshold=threshold,
    )
    assert_allclose(memory.weights, weights[TIMBL_WEIGHTS[weighting]], rtol=1e-10)
    decision = memory.search_ranks(encode_symbols(queries, metrics), k).count_votes(
        k, votes, decay=2
    )
    assert_array_equal(decision.classes, expected)


@pytest.mark.parametrize("k", [2, 4, 60])
def test_inverse_linear_votes_match_timbl(timbl, tmp_path, k):
    # One query per run: after a tie, TiMBL gives all later queries majority votes.
    rows, classes = generate_data(0, 50)
    memory = ExactMemory.fit(rows, classes)
    for query in generate_data(1, 12)[0][:, None]:
        expected, _ = run_timbl(timbl, tmp_path, rows, classes, query, [f"-k{k}", "-dIL"])
        assert memory.search_ranks(query, k).count_votes(k, "inverse_linear").classes == expected
