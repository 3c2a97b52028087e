"""How large a training set is. Planning reads this, and needs no NumPy."""

from msgspec import Struct


class TrainingSize(Struct):
    instances: int
    outputs: int  # ever targeted
