"""A standard .keras file, without the dates and memory addresses that would make each one different."""

import json
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

from mrin.files import atomic

if TYPE_CHECKING:  # slow to import
    import keras

_ADDRESS = re.compile(rb'(?<="shared_object_id": )\d+')


def write_keras(path: Path, model: "keras.Model") -> None:
    with atomic(path) as scratch:
        model.save(scratch)
        with ZipFile(scratch) as dated, atomic(scratch) as copy, ZipFile(copy, "w") as archive:
            for member in dated.infolist():
                entry = ZipInfo(member.filename)
                entry.file_size = member.file_size  # which decides whether it needs ZIP64
                with dated.open(member) as source, archive.open(entry, "w") as target:
                    if member.filename == "config.json":
                        target.write(_without_addresses(source.read()))
                    elif member.filename == "metadata.json":
                        target.write(json.dumps({"keras_version": json.load(source)["keras_version"]}).encode())
                    else:
                        shutil.copyfileobj(source, target)  # the paper's weights are 1.5 GB


def _without_addresses(config: bytes) -> bytes:
    numbers: dict[bytes, int] = {}
    return _ADDRESS.sub(lambda found: b"%d" % numbers.setdefault(found[0], len(numbers) + 1), config)
