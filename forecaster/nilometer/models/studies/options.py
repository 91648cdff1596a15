"""What may be chosen in a recipe. None means that tuning finds the value."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nilometer.dynamics import wavelets
from nilometer.dynamics.local_constant import Mode
from nilometer.errors import ConfigError
from nilometer.learners.kernels import KernelName

_GRID_SEARCH = {"folds", "repeats", "zooms", "tuning_rows"}
_NEEDS: dict[tuple[str, tuple[str, ...]], set[str]] = {
    ("learner", ("lssvm",)): {"kernel", "gamma", "sigma2", "degree", *_GRID_SEARCH},
    ("learner", ("elm",)): {"neurons", "max_neurons", "ridge"},
    ("embedding", ("local-constant",)): {"lcm_mode"},
    ("embedding", ("local-constant", "false-neighbours", "cao")): {"theiler"},
    ("inputs", ("modwt", "a-trous")): {"wavelet"},
    ("inputs", ("modwt", "a-trous", "emd")): {"levels"},
}


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    embedding: Literal["false-neighbours", "cao", "entropy-ratio", "local-constant"]
    dimension: int | None = Field(None, ge=1, le=366)
    max_dimension: int | None = Field(None, ge=2, le=366)
    delay: Annotated[int, Field(ge=1, le=366)] | Literal["mutual-information"] | None = None
    lcm_mode: Mode = "all"
    theiler: int | None = Field(None, ge=0, le=366)

    inputs: Literal["lags", "modwt", "a-trous", "emd"] = "lags"
    wavelet: str = "haar"
    levels: int = Field(3, ge=1, le=6)

    learner: Literal["lssvm", "elm"]
    kernel: Literal[KernelName, "best"] = "rbf"
    gamma: float | None = Field(None, ge=1e-9, le=1e12)
    sigma2: float | None = Field(None, ge=1e-9, le=1e12)
    degree: int = Field(3, ge=1, le=6)
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["leave-one-out", "time-ordered"] = 10
    repeats: int = Field(10, ge=1, le=100)
    zooms: int = Field(1, ge=0, le=5)
    tuning_rows: int = Field(365, ge=20, le=3650)
    neurons: int | None = Field(None, ge=1, le=1000)
    max_neurons: int = Field(250, ge=1, le=1000)
    ridge: float | None = Field(None, ge=1e-9, le=1e12)

    members: int = Field(0, ge=0, le=500)
    resampling: Literal["blocks", "pairs"] = "blocks"
    seed: int = Field(0, ge=0)

    @classmethod
    def parse(cls, given: dict[str, object]) -> "Options":
        """Refuses an option that would have no effect, since its author expected one."""
        if unknown := sorted(set(given) - set(cls.model_fields)):
            raise ConfigError(f"There is no option {unknown[0]}. The options: {', '.join(cls.model_fields)}.")
        try:
            options = cls.model_validate(given)
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
            messages = [each["msg"] for each in error.errors() if each["loc"][0] == key]
            wanted = " or ".join(message.removeprefix("Input should be ") for message in messages)
            raise ConfigError(f"Option {key} is {given[key]!r}; it should be {wanted}.") from None
        for (part, choices), keys in _NEEDS.items():
            if getattr(options, part) not in choices and (idle := sorted(keys & set(given))):
                raise ConfigError(
                    f"Option {idle[0]} has no effect with {part} {getattr(options, part)}. "
                    f"Remove it, or set {part} to {' or '.join(choices)}."
                )
        if options.wavelet not in wavelets.NAMES:
            raise ConfigError(
                f"There is no wavelet {options.wavelet!r}. Choose haar, or one such as db2, sym4 or coif1."
            )
        if options.embedding == "local-constant" and not options.dimension and options.delay not in (None, 1):
            raise ConfigError(
                "Local Constant Modelling fixes the delay at 1. Remove delay, or give a dimension too."
            )
        return options
