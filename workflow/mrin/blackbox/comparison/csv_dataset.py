"""A user's own CSV file as a dataset. Whatever is left out or filled in gets a note."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mrin.blackbox.comparison.csv_columns import FEW_VALUES, ColumnReader, without_missing
from mrin.blackbox.comparison.datasets import CounterfactualRequest, Dataset
from mrin.blackbox.comparison.records import Notation
from mrin.blackbox.settings import DatasetSettings
from mrin.blackbox.table.categories import OneHot
from mrin.blackbox.table.one_hot import category_names, find_groups
from mrin.errors import InputError
from mrin.sheets import Sheet, column_key, read_sheet

MIN_ROWS, MIN_CLASS_ROWS = 30, 5
MAX_FEATURES, MAX_CLASSES = 300, 30
MAX_NUMBERED_CLASSES = 10  # a target of more whole numbers is a quantity
NAMED = 5  # the most names that a note lists
_ID = re.compile(r"(?i:(.*[\W_])?(id|no\.?|nr\.?|index)|p?id|order|#|unnamed: 0)|.*[a-z](Id|ID)")


def read_dataset(settings: DatasetSettings, *, max_rows: int, seed: int) -> Dataset:
    """The file that `settings` names, or a sample of `max_rows` of its rows that `seed` draws."""
    path = Path(settings.path).expanduser()
    sheet = read_sheet(path, settings.target)
    texts = _named_columns(sheet, settings, path)
    [target_name] = _among(texts, [settings.target])
    ignored = set(_among(texts, settings.ignore)) - {target_name}
    cells = {name: without_missing(column) for name, column in texts.items() if name not in ignored}
    reader = ColumnReader(settings, path, sheet.separator, cells.values())
    listed, notes = _among(texts, settings.categorical), reader.notes
    read = {name: (reader.categories if name in listed else reader.read)(each) for name, each in cells.items()}
    notations = {name: notation for name, (_, notation) in read.items()}
    target, classify = _target(read.pop(target_name)[0], notations[target_name], texts.index, settings, path, notes)

    columns = {name: values for name, (values, _) in read.items() if len(values)}
    names = [name for name in columns if name not in listed and _is_identifier(columns[name], len(texts))]
    if names:
        notes.append(f"These columns identify rows, so they are not used as features: {_list_names(names)}.")
    kept = {name: values for name, values in columns.items() if name not in names}
    pooled = {name: reader.merge_rare(each) if each.dtype == "category" else each for name, each in kept.items()}
    table, groups = _join_one_hot(pd.DataFrame(pooled, index=target.index).apply(_whole), notes)
    if not 2 <= table.shape[1] <= MAX_FEATURES:
        problem = f"there must be 2 to {MAX_FEATURES} features beside the target, not {table.shape[1]}."
        raise InputError(" ".join([problem, *notes]), path, sheet.header_line)
    if absent := [line for line in settings.explain if line not in table.index]:
        raise InputError("`explain` names this line, but it holds no row that can be used", path, absent[0])
    lines = _sample(table, target if classify else None, settings.explain, max_rows, seed)
    notes += _notes_on(table, lines)
    labels = [name for name in texts if name in {*names, *ignored} and texts[name].is_unique]
    request = CounterfactualRequest(
        explain=tuple(dict.fromkeys(settings.explain)),
        fixed=tuple({groups.get(name, name) for name in _among(texts, settings.fixed)} & set(table)),
        wanted=_wanted(settings.wanted, target, classify, path),
        lines=lines,
        labels=texts.loc[lines, labels[0]] if labels else pd.Series("", lines, name=""),
    )
    values = target[lines].to_numpy(str if classify else float)
    sample = table.loc[lines].reset_index(drop=True)
    return Dataset(settings.name, sample, values, classify, target_name, notations, tuple(notes), request)


def _named_columns(sheet: Sheet, settings: DatasetSettings, path: Path) -> pd.DataFrame:
    """The cells by line, without the columns that have no name, like an exported row index."""
    present = Counter(map(column_key, filter(None, sheet.header)))
    for name in (*settings.categorical, *settings.ignore, *settings.fixed):
        if column_key(name) not in present:
            raise InputError(f"there is no column {name!r}", path, sheet.header_line)
    ignored = set(map(column_key, settings.ignore)) - {column_key(settings.target)}
    twice = [name for name in sheet.header if present[column_key(name)] > 1]
    if duplicates := [name for name in twice if column_key(name) not in ignored]:
        raise InputError(f"two columns are called {duplicates[0]!r}", path, sheet.header_line)
    for line, cells in list(sheet.rows.items())[-1:]:
        if column_key(cells[0]) in ("total", "sum") and sum(row[0] == cells[0] for row in sheet.rows.values()) == 1:
            raise InputError("this looks like a row of totals; delete it", path, line)
    texts = pd.DataFrame(list(sheet.rows.values()), list(sheet.rows), sheet.header, dtype=object)
    return texts[[name for name in sheet.header if name and name not in twice]]


def _among(names: Iterable[str], wanted: Collection[str]) -> list[str]:
    """The file's own spellings of the wanted names."""
    return [name for name in names if column_key(name) in map(column_key, wanted)]


def _list_names(names: list[str]) -> str:
    return ", ".join(map(repr, names[:NAMED])) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)


def _whole(values: pd.Series) -> pd.Series:
    whole = values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return values.astype(int) if whole else values


def _target(
    values: pd.Series, notation: Notation, lines: pd.Index, settings: DatasetSettings, path: Path, notes: list[str]
) -> tuple[pd.Series, bool]:
    """The target in the rows that can be used, and whether it holds classes."""
    values, name, text = _whole(values), values.name, notation.kind == "category"
    if len(missing := lines.difference(values.index)):
        notes.append(f"Rows left out because {name!r} is missing: {len(missing):,} (the first on line {missing[0]}).")
    if len(values) >= MIN_ROWS and values.nunique() < 2:
        raise InputError(f"the target {name!r} has only one value", path)
    if notation.kind == "date" or (text and settings.task == "regression"):
        raise InputError(
            f"a regression needs numbers, but the target {name!r} holds {'text' if text else 'dates'}", path
        )
    numbered = values.dtype.kind == "i" and values.nunique() <= MAX_NUMBERED_CLASSES
    classify = text or settings.task == "classification" or (settings.task == "auto" and numbered)
    if classify and len(values) >= MIN_ROWS:
        counts, hint = values.value_counts(), "" if text else "; for a quantity, set `task: regression`"
        rare = counts.index[counts < MIN_CLASS_ROWS]
        if len(counts) - len(rare) > MAX_CLASSES:
            raise InputError(f"the target has {len(counts)} classes, over the limit of {MAX_CLASSES}{hint}", path)
        dropped, named = values.index[values.isin(rare)], _list_names([str(each) for each in rare])
        if len(counts) - len(rare) < 2 or len(dropped) > len(values) / 2:
            raise InputError(f"each class needs {MIN_CLASS_ROWS} rows, but these have fewer: {named}{hint}", path)
        if len(dropped):
            notes.append(
                f"Rows left out, since their class has fewer than {MIN_CLASS_ROWS}: {len(dropped)}, "
                f"of {named} (the first on line {dropped[0]}){hint}."
            )
        values = values.drop(dropped)
    if len(values) < MIN_ROWS:
        raise InputError(" ".join([f"at least {MIN_ROWS} rows are needed, not {len(values)}.", *notes]), path)
    return values, classify


def _is_identifier(values: pd.Series, rows: int) -> bool:
    """An id, a name or free text. A model could only memorise it."""
    if values.dtype == "category":
        return values.nunique() > max(FEW_VALUES, len(values) / 2)
    unique = len(values) == rows and values.is_unique and (values % 1 == 0).all()
    return bool(unique and _ID.fullmatch(str(values.name)))


def _join_one_hot(table: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with each one-hot group as one column of categories, and each joined column's group."""
    flags = table.apply(_as_flags)
    names, joined = list(table), dict(table)
    groups: dict[str, str] = {}
    for name, columns in find_groups(flags, names).items():
        group = OneHot(name, columns, category_names(columns, names), flags)
        joined[name] = pd.Series(pd.Categorical(group.decode(group.read(flags))), table.index)
        groups |= {names[j]: name for j in columns}
        notes.append(
            f"{_list_names([names[j] for j in columns])} exclude each other, and are read as one column {name!r}."
        )
    return pd.DataFrame({name: values for name, values in joined.items() if name not in groups}), groups


def _as_flags(values: pd.Series) -> pd.Series:
    """True and False, as pandas writes its dummies, as 1 and 0."""
    if values.dtype != "category" or not {text.casefold() for text in values.cat.categories} <= {"true", "false"}:
        return values
    return values.astype(object).str.casefold().map({"false": 0, "true": 1})


def _sample(table: pd.DataFrame, classes: pd.Series | None, asked: Collection[int], size: int, seed: int) -> pd.Index:
    """The lines of random rows. Among them are those asked for, enough of each class, and one of each category."""
    shuffled = table.sample(frac=1, random_state=seed)
    needed = shuffled.index.isin(asked)
    if classes is not None:
        needed |= classes[shuffled.index].groupby(classes, observed=True).cumcount().to_numpy() < MIN_CLASS_ROWS
    firsts = np.any([needed, *(~each.duplicated() for _, each in shuffled.select_dtypes("category").items())], axis=0)
    return shuffled.index[np.lexsort((~firsts, ~needed))[: max(size, needed.sum())]].sort_values()


def _notes_on(table: pd.DataFrame, lines: pd.Index) -> Iterable[str]:
    sample = table.loc[lines]
    if len(sample) < len(table):
        yield f"A random {len(sample):,} of the {len(table):,} rows are used; the setting max_rows says how many."
    categories = list(table.select_dtypes("category"))
    if lacking := [name for name in categories if sample[name].nunique() < table[name].nunique()]:
        yield f"They lack some values of {_list_names(lacking)}."
    missing = sample.isna().sum().sort_values(ascending=False, kind="stable")
    if names := [name for name in missing.index[missing > 0] if name in categories]:
        yield f"A missing value (empty, NA and the like) is a category of its own in {_list_names(names)}."
    if names := [name for name in missing.index[missing > 0] if name not in categories]:
        yield f"In {_list_names(names)}, the models get each missing number as the median plus a flag."


def _wanted(wanted: str | float | bool | None, target: pd.Series, classify: bool, path: Path) -> str | float | None:
    if wanted is None:
        return None
    if not classify:
        if isinstance(wanted, str | bool):
            raise InputError(f"`wanted` must be a number, since {target.name!r} is a quantity", path)
        return wanted
    classes = sorted(set(target.to_numpy(str)))
    spellings = [f"{wanted:g}" if isinstance(wanted, float) else str(wanted)]
    if isinstance(wanted, bool):  # YAML reads yes and no as booleans
        spellings += ["yes", "on"] if wanted else ["no", "off"]
    if not (found := _among(classes, spellings)):
        raise InputError(f"`wanted` is {wanted!r}, but the classes are {', '.join(classes)}", path)
    return str(found[0])
