"""A joint search over features, their metrics and the learner's parameters, with Optuna.

Daelemans and Hoste (2002) found that these choices interact, so that tuning them sequentially
gives worse results.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from mbner.evaluation.scoring import EntityCounts
from mbner.settings import WEIGHTINGS, Settings
from mbner.tuning.runner import SweepRunner
from mbner.utils.progress import track_progress

_TRIALS_PER_ROUND = 4  # Concurrent trials. Fixed, so that no result depends on the worker count.
_PARENT_POOL_SIZE = 4
_PARAMETERS_PER_EXTRA_MUTATION = 40
_MVDM_THRESHOLDS = (1, 2, 3, 5)
_FEATURE_PREFIX = "feature:"  # Marks a trial parameter that is the metric of one feature.


class EvolutionarySampler(optuna.samplers.BaseSampler):
    """Applies uniform crossover to two of the best trials so far, then mutates a few parameters.

    Nearly all of the search space is worse than the initial settings, so a sampler that explores
    widely, as Optuna's own do, needs far more trials to reach their score.
    """

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return study.best_trial.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        rng = self._rng
        ranked = sorted(
            study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]),
            key=lambda completed: -(completed.value or 0),
        )
        parents = [ranked[0], ranked[rng.integers(min(_PARENT_POOL_SIZE, len(ranked)))]]
        child = {name: parents[rng.integers(2)].params[name] for name in search_space}
        mutable_names = rng.permutation(
            [name for name, distribution in search_space.items() if not distribution.single()]
        )
        mutation_count = 1 + rng.poisson(len(mutable_names) / _PARAMETERS_PER_EXTRA_MUTATION)
        for name in mutable_names[:mutation_count].tolist():
            alternatives = [value for value in search_space[name].choices if value != child[name]]
            child[name] = alternatives[rng.integers(len(alternatives))]
        return child

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        return study.best_trial.params[param_name]


def _build_search_space(
    initial: Settings, metric_by_feature: Mapping[str, str]
) -> tuple[dict[str, BaseDistribution], dict[str, Any]]:
    """Return the distribution of each trial parameter, and its value in `initial`."""
    choices: dict[str, Sequence[Any]] = {}
    if initial.metric == "learned":
        metrics = ["learned", "ignore"]
        metric_by_feature = dict.fromkeys(metric_by_feature, "learned")
    else:
        metrics = ["overlap", "mvdm", "ignore"]
        choices = {
            "weighting": WEIGHTINGS,
            "mvdm_threshold": _MVDM_THRESHOLDS,
            "generalise": (False, True),
        }
    initial_params = {name: getattr(initial, name) for name in choices}
    for feature, metric in metric_by_feature.items():
        choices[_FEATURE_PREFIX + feature] = metrics
        initial_params[_FEATURE_PREFIX + feature] = metric
    search_space: dict[str, BaseDistribution] = {
        name: CategoricalDistribution(list(dict.fromkeys([*values, initial_params[name]])))
        for name, values in choices.items()
    }
    return search_space, initial_params


def _apply_params(
    initial: Settings, initial_params: Mapping[str, Any], params: Mapping[str, Any]
) -> Settings:
    """Return `initial` with a trial's `params`, or unchanged if they ignore every feature."""
    if all(value == "ignore" for name, value in params.items() if name.startswith(_FEATURE_PREFIX)):
        return initial
    changes = {name: value for name, value in params.items() if value != initial_params[name]}
    metrics = dict(initial.feature_metrics)
    for name in [name for name in changes if name.startswith(_FEATURE_PREFIX)]:
        feature = name.removeprefix(_FEATURE_PREFIX)
        metrics.pop(feature, None)  # Reinsert it last, so that it overrides any pattern key.
        metrics[feature] = changes.pop(name)
    return replace(initial, feature_metrics=metrics, **changes)


def run_joint_search(
    runner: SweepRunner,
    initial: Settings,
    metric_by_feature: Mapping[str, str],
    k_values: Sequence[int],
    vote_rules: Sequence[str],
    trial_count: int,
) -> Iterator[tuple[Settings, EntityCounts]]:
    """Yield the best settings of each trial, starting from `initial` and `metric_by_feature`.

    Each trial scores all of `k_values` and `vote_rules` with one model. The trials depend only on
    the seed and the scores, so a resumed search repeats the same trials from its journal.
    """
    search_space, initial_params = _build_search_space(initial, metric_by_feature)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(direction="maximize", sampler=EvolutionarySampler(initial.seed))
        initial_f1 = runner.score_settings([initial])[0].f1
        study.add_trial(
            optuna.trial.create_trial(
                params=initial_params, distributions=search_space, value=initial_f1
            )
        )
        round_starts = range(0, trial_count, _TRIALS_PER_ROUND)
        for round_start in track_progress(round_starts, "Rounds of trials", len(round_starts)):
            round_size = min(_TRIALS_PER_ROUND, trial_count - round_start)
            trials = [study.ask(search_space) for _ in range(round_size)]
            variants_by_trial = [
                [replace(settings, k=k, votes=rule) for rule in vote_rules for k in k_values]
                for settings in (_apply_params(initial, initial_params, t.params) for t in trials)
            ]
            counts = iter(runner.score_settings(list(chain.from_iterable(variants_by_trial))))
            for trial, variants in zip(trials, variants_by_trial, strict=True):
                results = zip(variants, islice(counts, len(variants)), strict=True)
                best_settings, best_counts = max(results, key=lambda result: result[1].f1)
                study.tell(trial, best_counts.f1)
                yield best_settings, best_counts
    finally:
        optuna.logging.set_verbosity(verbosity)
