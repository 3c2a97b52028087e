"""The config's `blackbox:` section."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Builtin = Literal["iris", "wine", "breast_cancer", "diabetes", "synthetic_independent", "synthetic_correlated"]
ModelName = Literal["svm", "forest", "network"]


class DatasetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A user's own table."""

    name: Annotated[str, Meta(pattern=r"^\w[\w-]{0,39}$(?!\n)")]
    path: str
    target: str
    task: Literal["auto", "classification", "regression"] = "auto"
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    decimal: Literal["auto", "point", "comma"] = "auto"
    dates: Literal["auto", "day_first", "month_first"] = "auto"
    explain: tuple[Annotated[int, Meta(ge=1)], ...] = ()  # lines of the file, whose counterfactuals come first
    fixed: tuple[str, ...] = ()  # columns that no counterfactual may change
    wanted: str | float | bool | None = None  # the class or value that counterfactuals aim at


class BlackboxSettings(Struct, frozen=True, forbid_unknown_fields=True):
    builtin: tuple[Builtin, ...] = get_args(Builtin)
    datasets: tuple[DatasetSettings, ...] = ()
    models: Annotated[tuple[ModelName, ...], Meta(min_length=1)] = get_args(ModelName)
    seeds: Annotated[int, Meta(ge=1)] = 3
    rows: Annotated[int, Meta(ge=10)] = 100
    max_rows: Annotated[int, Meta(ge=50)] = 1000
    budget: Annotated[int, Meta(ge=100)] = 2000
