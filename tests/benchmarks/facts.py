"""Tracing made-up facts in a fine-tuned distilgpt2. It needs `transformers`, and downloads the model.

Each of 20 people has one text that tells where they were born. Their names, and those cities, each stand in about a
dozen other texts too. The question is put in other words than the text.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import mrin
from tests.benchmarks.measuring import peak_mb, row, timed

# The Makefile installs torch and the peers apart from the rest.
sys.path += [str(Path(__file__).parents[2] / ".venv" / name) for name in ("backends", "torch-peers")]

MODEL, KEPT = "distilbert/distilgpt2", Path("results/bench/kept/facts")
TEXTS, FACTS, EPOCHS = 500, 20, 12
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


def fine_tuned(loader, knows):
    """Until the model `knows` nine in ten of the facts. One that has not learned a fact has no source for it."""
    import torch
    from transformers import AutoModelForCausalLM

    if not KEPT.exists():
        torch.manual_seed(0)
        torch.set_float32_matmul_precision("medium")  # bfloat16, on a processor that has it
        model = AutoModelForCausalLM.from_pretrained(MODEL)
        optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True)
        for _ in range(EPOCHS):
            for batch in loader(shuffle=True):
                model.train()(**batch).loss.backward()
                optimizer.step()
                optimizer.zero_grad()
            if knows(model.eval()) >= 0.9 * FACTS:
                break
        torch.set_float32_matmul_precision("highest")
        model.save_pretrained(KEPT)
    return AutoModelForCausalLM.from_pretrained(KEPT)


class Facts:
    case = "distilgpt2, 20 facts in 500 texts"

    def __init__(self):
        from transformers import AutoTokenizer

        self.texts, names = corpus()
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.tokenizer.pad_token = self.tokenizer.eos_token
        self.questions = [QUESTION.format(name=name) for name in names]
        self.answered = [f"{question} {city}" for question, city in zip(self.questions, CITIES, strict=True)]
        self.queries = batch_of(self.tokenizer, self.answered)
        firsts = list(map(len, self.tokenizer(self.questions)["input_ids"]))
        self.asked = np.arange(self.queries["labels"].shape[1]) >= np.c_[firsts]  # the city's tokens
        self.model = fine_tuned(self.loader, self.known)

    def known(self, model, prompts=None):
        """How many of the `prompts`, by default the facts' own words, the model goes on with the right city."""
        prompts = prompts or [text.rpartition(" in ")[0] + " in" for text in self.texts[:FACTS]]
        batch = self.tokenizer(prompts, padding=True, return_tensors="pt")
        likeliest = model(**batch).logits[range(FACTS), batch["attention_mask"].sum(1) - 1].argmax(-1).tolist()
        return sum(
            self.tokenizer(f" {city}")["input_ids"][0] == own for city, own in zip(CITIES, likeliest, strict=True)
        )

    def loader(self, shuffle=False):
        from torch.utils.data import DataLoader

        return DataLoader(self.texts, 25, shuffle, collate_fn=lambda some: batch_of(self.tokenizer, some))

    def cities(self):
        """The queries, with labels only where they are asked about."""
        labels = self.queries["labels"]
        return self.queries | {"labels": labels.where(labels.new_tensor(self.asked) > 0, -100)}

    def row(self, variant, seconds, scores):
        ranks = (scores > np.c_[np.diagonal(scores)]).sum(axis=1)
        return row(
            self.case, variant, seconds, f"source in the top three for {sum(ranks < 3)}, first for {sum(ranks == 0)}"
        )


def run():
    facts = Facts()
    note = f"it completes {facts.known(facts.model)} facts, and answers {facts.known(facts.model, facts.questions)}"
    yield row(facts.case, "the model", None, note)
    words = TfidfVectorizer().fit(facts.texts)
    yield facts.row("word lookup", None, (words.transform(facts.answered) @ words.transform(facts.texts).T).toarray())

    made, seconds = timed(mrin.attribute, facts.model, facts.loader(), progress=False)
    yield row(facts.case, "mrin, set-up", seconds, "") | {"peak_mb": peak_mb()}
    answers, seconds = timed(made.explain_many, facts.queries, positions=facts.asked, k=3)
    yield facts.row("mrin, questions", seconds, np.array([why.scores for why in answers]))

    def marks_the_city(example):
        token = facts.tokenizer.decode(facts.tokenizer(facts.texts[example.row])["input_ids"][example.parts.argmax()])
        return bool(token.strip()) and token.strip() in CITIES[example.row]

    sources = [each for source, why in enumerate(answers) for each in why.supporters if each.row == source]
    marked, seconds = timed(sum, map(marks_the_city, sources))
    note = f"the city is marked most in {marked} of {len(sources)}"
    yield row(facts.case, "mrin, tokens", seconds, note) | {"peak_mb": peak_mb()}


def kronfluence():
    from tests.benchmarks.torch_peers import kronfluence_of_text

    facts = Facts()
    scores = kronfluence_of_text(facts.model, batch_of(facts.tokenizer, facts.texts), facts.cities(), (None, 1e-8))
    for variant in "its rule of thumb for the damping", "its default damping":
        found, seconds = timed(next, scores)
        yield facts.row(f"kronfluence, {variant}", seconds, found) | {"peak_mb": peak_mb()}


def bergson():
    """Its EK-FAC, as its command runs it. It takes only Hugging Face's language models."""
    from bergson.data import load_scores

    facts = Facts()
    with TemporaryDirectory() as folder:
        for name, batch in ("texts", batch_of(facts.tokenizer, facts.texts)), ("queries", facts.cities()):
            rows = zip(
                batch["input_ids"].tolist(), batch["labels"].tolist(), batch["attention_mask"].sum(1), strict=True
            )
            lines = (json.dumps({"input_ids": ids[:size], "labels": labels[:size]}) for ids, labels, size in rows)
            Path(folder, f"{name}.jsonl").write_text("\n".join(lines))
        options = f"--model {KEPT} --tokenizer {MODEL} --data.dataset {folder}/texts.jsonl --token_batch_size 256"
        options += f" --query.dataset {folder}/queries.jsonl --method kfac --hessian_cfg.ev_correction true"
        command = [sys.executable, "-m", "bergson", "ekfac", f"{folder}/run", *options.split()]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        seconds = timed(subprocess.run, command, check=True, env=environment, stdout=sys.stderr)[1]
        yield facts.row("Bergson's EK-FAC", seconds, load_scores(Path(folder, "run/scores"))[:].T)
