"""The settings of a job. A preset fills in whatever the request leaves out."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Preset = Literal["default", "paper", "reference"]
BackboneName = Literal["auto", "gcn", "sage", "gat", "st-gcn", "hyperu", "gkde", "oodgat"]
ReweighterName = Literal["gerdq", "none", "uniform", "random"]
CalibratorName = Literal["auto", "none", "temperature", "vector", "ets", "cagcn", "cagcn-st", "gats", "gets", "wats"]
FeatureScaling = Literal["auto", "row_sum", "raw"]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="Same input, seed and thread count on a CPU: same output.")]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$", description="auto, cpu, cuda or cuda:N.")]


class Frozen(BaseModel):
    """Immutable, and strict about names, so that a typo cannot pass silently."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class GerdqSettings(Frozen):
    """The agent and its episodes. The values here are the paper's."""

    episodes: int = Field(100, ge=1, le=10_000)
    steps: int = Field(32, ge=1, le=10_000, description="Steps in an episode.")
    edges_per_step: int = Field(32, ge=1, le=1_000_000)
    low_weight: float = Field(0.5, gt=0, le=1, description="The lowered multiplier of `paper` and of `uniform`.")
    hops: int = Field(2, ge=1, le=10, description="Candidate edges lie this close to a labelled node.")
    hidden: int = Field(128, ge=1, le=1024)
    learning_rate: float = Field(5e-4, gt=0, le=1)
    discount: float = Field(0.95, ge=0, lt=1)
    epsilon_start: float = Field(0.9, ge=0, le=1)
    epsilon_end: float = Field(0.05, ge=0, le=1)
    replay_size: int = Field(10_000, ge=1, le=10_000_000)
    batch_size: int = Field(64, ge=1, le=100_000)
    updates_per_step: int = Field(1, ge=1, le=10_000)
    target_update: float = Field(0.001, gt=0, le=1, description="The target network's soft update rate.")


class TrainingSettings(Frozen):
    """How the backbone is trained. Null leaves a value to the backbone's own published schedule."""

    epochs: int | None = Field(None, ge=1, le=100_000)
    hidden: int | None = Field(None, ge=1, le=1024)
    dropout: float | None = Field(None, ge=0, lt=1)
    learning_rate: float | None = Field(None, gt=0, le=1)
    weight_decay: float | None = Field(None, ge=0, le=1)
    features: FeatureScaling = Field(
        "auto", description="auto: TF-IDF for counts, standard scores for measurements. row_sum: rows sum to 1."
    )
    folds: int = Field(5, ge=2, le=20, description="Folds of the `default` preset.")
    max_neighbours: int | None = Field(
        None, ge=1, description="Train `gcn` on a sample of this many neighbours of each labelled node, to save memory."
    )


class CalibrateConfig(Frozen):
    """Calibrating, or only measuring, the scores of the user's own model."""

    calibrator: CalibratorName = "auto"
    open_world: bool = Field(True, description="Estimate p_unknown. Off: it is 0.")
    unknown_classes: tuple[str, ...] = Field((), description="Labels that mean: none of the known classes.")
    controls: bool = Field(True, description="Also measure the comparison rows of the report.")
    seed: Seed = 0
    device: Device = "auto"


class ScoreConfig(Frozen):
    """Applying a fitted model to a newer graph."""

    device: Device = "auto"


_PAPER: dict[str, Any] = {"calibrator": "none", "open_world": False, "training": {"features": "row_sum"}}
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"gerdq": {"episodes": 3}},
    "paper": _PAPER,
    "reference": _PAPER | {"gerdq": {"episodes": 30}},
}
PAPER_GCN: dict[str, Any] = {"epochs": 400, "hidden": 64, "dropout": 0.5, "learning_rate": 0.01, "weight_decay": 5e-4}
DEFAULT_GCN: dict[str, Any] = PAPER_GCN | {"epochs": 100, "hidden": 32}


class JobConfig(CalibrateConfig):
    """Training a backbone, reweighting the edges and calibrating."""

    preset: Preset = "default"
    backbone: BackboneName = "auto"
    reweighter: ReweighterName = "gerdq"
    gerdq: GerdqSettings = GerdqSettings()
    training: TrainingSettings = TrainingSettings()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (name := str(given.get("preset", "default"))) not in _PRESETS:
            return given  # Field validation says what is wrong.
        preset = _PRESETS[name]
        if given.get("backbone", "auto") in ("auto", "gcn"):
            schedule = DEFAULT_GCN if name == "default" else PAPER_GCN
            preset = preset | {"training": schedule | preset.get("training", {})}
        filled = preset | given
        for group in ("gerdq", "training"):
            chosen = given.get(group, {})
            if isinstance(chosen, GerdqSettings | TrainingSettings):
                chosen = chosen.model_dump(exclude_unset=True)
            if isinstance(chosen, dict):
                filled[group] = preset.get(group, {}) | {key: v for key, v in chosen.items() if v is not None}
        return filled
