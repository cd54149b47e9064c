"""The settings of a job. A preset fills in whatever the request leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.settings import CheckedConfig, setting
from gerdq_core.errors import InputError
from gerdq_core.methods import BACKBONES, CALIBRATORS, candidates

Preset = Literal["default", "paper", "reference"]
ReweighterName = Literal["gerdq", "none", "uniform", "random"]
Labelling = Literal["auto", "random", "selected"]
FeatureScaling = Literal["auto", "row_sum", "raw"]
if TYPE_CHECKING:
    BackboneName = str
    CalibratorName = str
else:
    BackboneName, CalibratorName = Literal["auto", *BACKBONES], Literal["auto", *CALIBRATORS]
_PRIOR_ROUNDING = 0.011
"""Shares that were rounded to whole percents may miss 1 by this much."""


@dataclass(frozen=True, kw_only=True)
class GerdqSettings(CheckedConfig):
    """The agent and its episodes. The values here are the paper's."""

    episodes: int = setting(100, ge=1, le=10_000)
    moves: int = setting(1, "How often in an episode the policy is applied to every edge.", ge=1, le=100)
    steps: int = setting(32, "Learning steps before each move.", ge=1, le=10_000)
    edges_per_step: int = setting(32, ge=1, le=1_000_000)
    low_weight: float = setting(0.5, "The lowered multiplier of `paper` and of `uniform`.", gt=0, le=1)
    hops: int = setting(2, "Candidate edges lie this close to a labelled node.", ge=1, le=10)
    hidden: int = setting(128, ge=1, le=1024)
    learning_rate: float = setting(5e-4, gt=0, le=1)
    weight_decay: float = setting(0.0, ge=0, le=1)
    discount: float = setting(0.95, ge=0, lt=1)
    epsilon_start: float = setting(0.9, ge=0, le=1)
    epsilon_end: float = setting(0.05, ge=0, le=1)
    replay_size: int = setting(10_000, ge=1, le=10_000_000)
    batch_size: int = setting(64, ge=1, le=100_000)
    updates_per_step: int = setting(1, ge=1, le=10_000)
    target_update: float = setting(0.001, "The target network's soft update rate.", gt=0, le=1)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(CheckedConfig):
    """How the backbone is trained. Null leaves a value to the backbone's own published schedule."""

    epochs: int | None = setting(None, ge=1, le=100_000)
    hidden: int | None = setting(None, ge=1, le=1024)
    dropout: float | None = setting(None, ge=0, lt=1)
    learning_rate: float | None = setting(None, gt=0, le=1)
    weight_decay: float | None = setting(None, ge=0, le=1)
    features: FeatureScaling = setting(
        "auto", "auto: TF-IDF for counts, standard scores for measurements. row_sum: rows sum to 1. raw: as given."
    )
    folds: int = setting(5, "Folds of the `default` preset.", ge=2, le=20)
    max_neighbours: int | None = setting(
        None,
        "Train `gcn` on this many neighbours of each labelled node. Null samples only where hubs call for it.",
        ge=1,
        le=10**9,
    )


@dataclass(frozen=True, kw_only=True)
class _OnDevice(CheckedConfig):
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.", pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$")


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(_OnDevice):
    """Applying a fitted model to a newer graph."""

    as_of: str | None = setting(None, "Predict as of this time, in ISO 8601. By default as of the newest event.")

    def __post_init__(self) -> None:
        if isinstance(self.as_of, date):
            object.__setattr__(self, "as_of", self.as_of.isoformat())
        super().__post_init__()
        time_of(self.as_of)


def time_of(as_of: str | date | None) -> int | None:
    """Read `as_of`. Without a zone it is in UTC."""
    # It brings NumPy, which the commands' help does without.
    from gerdq_core.base.times import micros

    try:
        return None if as_of is None else micros(datetime.fromisoformat(str(as_of)))
    except (ValueError, OverflowError):
        raise InputError(f'as_of must be a time such as "2024-01-31T09:30:00Z", not {quoted(as_of)}.') from None


@dataclass(frozen=True, kw_only=True)
class CalibrateConfig(_OnDevice):
    """Calibrating, or only measuring, the scores of the user's own model."""

    calibrator: CalibratorName = "auto"
    open_world: bool = setting(True, "Estimate p_unknown. Off: it is 0.")
    unknown_classes: tuple[str, ...] = setting((), "Labels that mean: none of the known classes.")
    labelling: Labelling = setting(
        "auto", "How the labels outside `random` were drawn: at random, selected, or auto to let the job judge."
    )
    class_prior: dict[str, float] | None = setting(
        None, "Each class's share of the known nodes without a label, if you know your base rates."
    )
    age_column: str | None = setting(None, "A node column that says how old a node is. Dates need no naming.")
    target_types: tuple[str, ...] = setting((), "The node types that get a class; by default those with labels.")
    controls: bool = setting(True, "Also measure the comparison rows of the report.")
    seed: int = setting(0, "Same input, seed and thread count on a CPU: same output.", ge=0, lt=2**32)

    def check_columns(self, feature_names: Sequence[str]) -> None:
        """Refuse an `age_column` that the graph lacks."""
        if self.age_column is not None and self.age_column not in feature_names:
            raise InputError(
                f"age_column names {quoted(self.age_column)}, which is no column of numbers or dates in this graph; "
                f"its features are {listing(feature_names)}."
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.class_prior is None:
            return
        if empty := [name for name, share in self.class_prior.items() if share <= 0]:
            raise InputError(f"class_prior must give each class a share above 0, and does not for {listing(empty)}.")
        if abs((total := sum(self.class_prior.values())) - 1) > _PRIOR_ROUNDING:
            raise InputError(f"The shares in class_prior sum to {total:g}; give fractions that sum to 1.")


PAPER_GCN: dict[str, Any] = {"epochs": 400, "hidden": 64, "dropout": 0.5, "learning_rate": 0.01, "weight_decay": 5e-4}
DEFAULT_GCN: dict[str, Any] = PAPER_GCN | {"epochs": 100, "hidden": 32}
_DEFAULT_AGENT: dict[str, Any] = {
    "episodes": 2,
    "moves": 3,
    "steps": 4,
    "edges_per_step": 2048,
    "hidden": 16,
    "learning_rate": 0.02,
    "weight_decay": 0.025,
    "discount": 0.3,
    "epsilon_start": 1.0,
    "epsilon_end": 0.5,
    "replay_size": 8192,
    "batch_size": 1024,
    "updates_per_step": 5,
    "target_update": 0.1,
}
_PAPER: dict[str, Any] = {"calibrator": "none", "open_world": False, "training": {"features": "row_sum"}}
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"gerdq": _DEFAULT_AGENT},
    "paper": _PAPER,
    "reference": _PAPER | {"gerdq": {"episodes": 30}},
}


@dataclass(frozen=True, kw_only=True)
class JobConfig(CalibrateConfig):
    """Training a backbone, reweighting the edges and calibrating. Make one with `JobConfig.of({...})`."""

    preset: Preset = "default"
    backbone: BackboneName = "auto"
    reweighter: ReweighterName = "gerdq"
    text_encoder: str | None = setting(
        None, "A pretrained sentence encoder for text columns, beside their word counts."
    )
    gerdq: GerdqSettings
    training: TrainingSettings

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Take the preset's settings, overridden by those given. `gerdq` and `training` are nested mappings."""
        name = str(options.get("preset", "default"))
        preset = _PRESETS.get(name, {})
        entry = BACKBONES.get(candidates(str(options.get("backbone", "auto")), name)[0])
        if entry and entry.has_gcn:
            schedule = DEFAULT_GCN if name == "default" else PAPER_GCN
            preset = preset | {"training": schedule | preset.get("training", {})}
        filled = preset | dict(options)
        for group, kind in (("gerdq", GerdqSettings), ("training", TrainingSettings)):
            chosen = options.get(group, {})
            if not isinstance(chosen, Mapping):
                raise InputError(f"{group} must be a mapping of settings, not {chosen!r}.")
            filled[group] = kind.of(preset.get(group, {}) | {key: v for key, v in chosen.items() if v is not None})
        return super().of(filled)
