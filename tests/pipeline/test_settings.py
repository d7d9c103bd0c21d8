"""Settings that do not apply to the system or the metric."""

import pytest

from mbner import InputError, InputWarning, Tagger, UsageError
from mbner.pipeline.model import Model
from mbner.storage.state import StateReader
from mbner.systems.registry import SYSTEMS, resolve_settings
from support import CASES


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"stemmer": "klingon"},
            "`stemmer` does not apply to the system standard, only to classic",
        ),
        ({"weighting": "none"}, "`weighting` does not apply to the metric learned"),
        ({"generalise": True}, "`generalise`"),
        ({"feature_metrics": {"word": "mvdm"}}, "`feature_metrics`"),
        ({"system": "classic", "members": 3}, "`members`"),
        ({"system": "ensemble", "k": 7}, "`k`"),
        ({"system": "lookup", "metric": "overlap"}, "`metric`"),
        ({"system": "lookup", "features": ["word"]}, "`features`"),
        ({"system": "classic", "vectors": "vectors.txt"}, "`vectors`"),
    ],
)
def test_inapplicable_option_is_refused_before_reading(options, message):
    with pytest.raises(UsageError, match=message):
        Tagger.train("absent.conll", **options)


@pytest.mark.parametrize(
    "options",
    [
        *({"system": system} for system in SYSTEMS),
        {"metric": "mvdm", "weighting": "none", "generalise": True},
        {"feature_metrics": {"word": "ignore"}},
    ],
)
def test_complete_settings_of_a_model_are_accepted(options):
    settings = resolve_settings(**options)
    assert options.items() <= settings.to_dict().items()
    assert resolve_settings(**settings.to_dict()) == settings


def test_inapplicable_setting_in_a_file_is_refused_with_its_line(tmp_path):
    (config := tmp_path / "config.toml").write_text('k = 5\nstemmer = "german"\n')
    with pytest.raises(InputError, match=r"config\.toml:2: stemmer does not apply"):
        resolve_settings(config)
    assert resolve_settings(config, system="classic").stemmer == "german"


@pytest.mark.parametrize(
    ("first_line", "options"),
    [
        ("# F1 91.20 in the sweep. Pass this to `mbner train --config`,", {}),
        ('system = "classic"', {"system": "standard"}),
    ],
)
def test_setting_of_a_sweep_or_an_overridden_system_is_ignored_with_a_warning(
    first_line, options, tmp_path
):
    (config := tmp_path / "best.toml").write_text(f'{first_line}\nk = 5\nstemmer = "german"\n')
    with pytest.warns(InputWarning, match=r"best\.toml:3: stemmer .* ignored"):
        assert resolve_settings(config, **options) == resolve_settings(k=5)


def test_stored_model_with_an_inapplicable_setting_loads_and_retrains():
    state = Tagger.train(CASES / "train-small.conll", "classic", gazetteers="none").model.to_state()
    state["settings"]["members"] = 3
    assert Tagger(Model.from_state(StateReader(state))).retrain().settings.members == 3
