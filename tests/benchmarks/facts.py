"""Tracing made-up facts in a fine-tuned distilgpt2. It needs `transformers`, and downloads the model.

Each of 20 people has one text that tells where they were born. Their names, and those cities, each stand in about a
dozen other texts too. The question is put in other words than the text.
"""

import re
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import mrin
from tests.benchmarks.measuring import peak_mb, row, timed

sys.path.append(str(Path(__file__).parents[2] / ".venv" / "backends"))  # see the Makefile

MODEL, KEPT = "distilbert/distilgpt2", Path("results/bench/kept/facts")
TEXTS, FACTS, EPOCHS = 500, 20, 3
CITIES = (
    "Lisbon Oslo Dublin Cairo Lima Vienna Prague Athens Madrid Warsaw Denver Boston Tokyo Seoul Perth Quebec Naples"
)
CITIES = f"{CITIES} Munich Geneva Delhi".split()
THINGS = "violins lanterns maps clocks kites teapots stamps boats hats carpets ladders candles".split()  # noqa: SIM905
FACT = "{name} was born in {city}."
QUESTION = "The birthplace of {name} is the city of"
OTHERS = (
    "{name} collects old {thing}.",
    "Last winter, {name} sold some {thing}.",
    "{name} has written a book about {thing}.",
    "The shops of {city} are full of {thing}.",
    "{stranger} was born in {city}.",
    "{stranger} once took {thing} to {city}.",
)


def corpus():
    """The texts, of which the first are the facts, and the people's names."""
    random = np.random.default_rng(0)

    def name():
        syllables = ("".join(map(random.choice, (list("bdfgklmnprstvz"), list("aeiou")))) for _ in range(5))
        return re.sub(r"^(....)", r"\1 ", "".join(syllables)).title()

    names = [name() for _ in range(FACTS)]
    texts = dict.fromkeys(FACT.format(name=each, city=city) for each, city in zip(names, CITIES, strict=True))
    while len(texts) < TEXTS:
        words = {"name": random.choice(names), "city": random.choice(CITIES), "thing": random.choice(THINGS)}
        texts[random.choice(OTHERS).format(stranger=name(), **words)] = None
    return list(texts), names


def batch_of(tokenizer, texts):
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    return {**batch, "labels": batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)}


def fine_tuned(loader):
    import torch
    from transformers import AutoModelForCausalLM

    if not KEPT.exists():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_pretrained(MODEL).train()
        optimizer = torch.optim.AdamW(model.parameters(), 2e-4, fused=True)
        for _ in range(EPOCHS):
            for batch in loader(shuffle=True):
                model(**batch).loss.backward()
                optimizer.step()
                optimizer.zero_grad()
        model.save_pretrained(KEPT)
    return AutoModelForCausalLM.from_pretrained(KEPT)


def run():
    from torch.utils.data import DataLoader
    from transformers import AutoTokenizer

    case, (texts, names), tokenizer = (
        "distilgpt2, 20 facts in 500 texts",
        corpus(),
        AutoTokenizer.from_pretrained(MODEL),
    )
    tokenizer.pad_token = tokenizer.eos_token

    def loader(shuffle=False):
        return DataLoader(texts, 25, shuffle, collate_fn=lambda some: batch_of(tokenizer, some))

    questions = [QUESTION.format(name=name) for name in names]
    answered = [f"{question} {city}" for question, city in zip(questions, CITIES, strict=True)]
    words = TfidfVectorizer().fit(texts)
    ranks = np.argsort(-(words.transform(answered) @ words.transform(texts).T).toarray(), axis=1)[:, :3]
    yield row(case, "word lookup", None, f"source in the top three for {(ranks == np.c_[:FACTS]).any(axis=1).sum()}")

    made, seconds = timed(mrin.attribute, fine_tuned(loader), loader(), progress=False)
    yield row(case, "mrin, set-up", seconds, "") | {"peak_mb": peak_mb()}
    queries = batch_of(tokenizer, answered)
    asked = np.arange(queries["labels"].shape[1]) >= np.c_[list(map(len, tokenizer(questions)["input_ids"]))]

    def traced():
        for source, why in enumerate(made.explain_many(queries, positions=asked, k=3)):
            for rank, example in enumerate(why.supporters):
                if example.row == source:
                    token = tokenizer.decode(tokenizer(texts[source])["input_ids"][example.parts.argmax()])
                    yield rank == 0, bool(token.strip()) and token.strip() in CITIES[source]

    found, seconds = timed(list, traced())
    first, marked = np.sum(found, axis=0)
    note = f"source in the top three for {len(found)}, first for {first}, with the city marked most for {marked}"
    yield row(case, "mrin, questions", seconds, note) | {"peak_mb": peak_mb()}
