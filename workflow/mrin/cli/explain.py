"""`mrin explain`. TensorFlow is imported only where the agent has to run."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from mrin.agent.suggestions import Suggestion, seed_of
from mrin.attribution.methods import METHODS
from mrin.cli.options import NEW_FILE, check_free, network_option, overwrite_option, results_option, run_option
from mrin.explain.explainer import Explainer
from mrin.explain.explanation import Answer, Explained, MrinAnswer, ScoredAnswer, read_explanation
from mrin.explain.question import Question, file_question, instance_question, parse_addition
from mrin.explain.support import support
from mrin.explain.why_not import MAX_EDITS, why_not
from mrin.finished import FinishedRun
from mrin.game.definition import using_game
from mrin.layout import PICTURES
from mrin.levels.level import Object
from mrin.levels.tensors import output_of, state_tensor
from mrin.logs.source import Source
from mrin.report.picture import describe_edit, draw_explanation, draw_why_not
from mrin.store.signed import is_signed, write_signed
from mrin.text import safe_name


def _start(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int]:
    if text is not None and not re.fullmatch(r"\s*-?\d{1,9}\s*([,;]\s*-?\d{1,9}\s*)?", text):
        raise click.BadParameter("give a column, or a column and a row as in 12,30")
    return [int(each) for each in re.findall(r"-?\d+", text or "")]


@click.command()
@click.argument("source")
@click.option("--turn", type=int, metavar="N", help="The AI turn of a log, as `mrin inspect` numbers them.")
@click.option("--start", callback=_start, metavar="COLUMN[,ROW]", help="Where the agent's window starts in the level.")
@click.option("--seed", type=click.IntRange(0), help="Another seed gives another turn from the local agent.")
@click.option("--addition", metavar="ADDITION", help="List this one addition's supporters and opponents.")
@click.option("--prevent", "--why-not", metavar="ADDITION", help="Find edits that stop this suggestion.")
@click.option("--out", type=NEW_FILE, help="The picture's .svg file.")
@overwrite_option
@results_option
@run_option
@network_option
def command(
    source: str,
    turn: int | None,
    start: list[int],
    seed: int | None,
    addition: str | None,
    prevent: str | None,
    out: Path | None,
    overwrite: bool,
    results: Path,
    run: str,
    network: str | None,
) -> None:
    """Say what the agent suggests for a state and who taught it, and draw that.

    SOURCE is an instance's ID or STUDY/ID, a level (.csv or .txt), or a log with --turn.
    An ADDITION is written like "Goomba at 23, 2". It can also be a tile that the level has, such as a generated one.
    The paper's method looks only at the state, so --addition does not change its answer.

    --prevent adds or removes one object in the window at a time, and gives up after 50 edits. Every edit in its answer
    is needed, but a shorter answer may exist, and "not found" does not prove that there is none. The edits show what
    the network responds to, and need not make sense as level design.

    A picture in results/pictures is deleted along with its agent or study, so use --out for one that you want to keep.
    This command runs no code from the results, so it is safe to use on someone else's folder.
    """
    if addition is not None and prevent is not None:
        raise click.UsageError("give --addition or --prevent (--why-not), not both")
    if out and out.suffix.lower() != ".svg":
        raise click.BadParameter("its name must end in .svg", param_hint="--out")
    finished = FinishedRun.open(results, run, network=network)
    click.get_current_context().with_resource(using_game(finished.settings.game))
    if turn is not None or start or Path(source).is_file():
        if not Path(source).is_file():
            raise click.UsageError(f"--turn and --start need a file, and there is no file {source}")
        question = file_question(Path(source), turn=turn, start=start)
    else:
        question = instance_question(source, finished)
    text = addition if prevent is None else prevent
    placed = None if text is None else parse_addition(text)
    if placed:
        question = question.about(placed, may_move=not (prevent or start or turn))
    of_the_run = out is None
    if out is None:
        parts = (
            question.name,
            start and f"from {' '.join(map(str, start))}",
            seed is not None and f"seed {seed}",
            prevent and "prevent",
            placed,
        )
        name = "-".join(safe_name(word) for part in parts if part for word in re.findall(r"[^\s.,/]+", str(part)))
        out = finished.results.root / PICTURES / f"{name}.svg"
    check_free(out, overwrite=overwrite, is_ours=is_signed)

    for warning in question.warnings:
        click.echo(f"Warning: {warning}", err=True)
    question = question._replace(simulated=question.simulated or finished.teachers.simulated)
    picture = (_prevent if prevent else _explain)(question, placed, finished, seed)
    write_signed(out, picture, of_the_run=of_the_run)
    click.echo(f"\nWrote {out}")


def _explain(question: Question, addition: Object | None, run: FinishedRun, seed: int | None) -> str:
    if question.stored and not addition and seed is None:
        stored = read_explanation(question.stored)
        found = Explained(stored.suggestions, stored.answers, stored.lesson)
    else:
        found = Explainer(run).explain(question, addition, seed=seed)
    subject = "these suggestions"
    if found.addition:
        subject = f"{addition} (Q = {found.addition.q:.4f}, {'' if addition in found.objects else 'not '}suggested)"
    _say_suggestions(question, found.suggestions, run)
    for method, answer in found.answers.items():
        _say_answer(method, answer, subject)
    if found.lesson and not addition:
        click.echo(f"\nInfluence, on its first suggestion, {found.lesson.addition}:")
        _say_sources("Most responsible", found.lesson.teachers, "+.3g")
    return draw_explanation(question, found, run.studies, run.settings.evaluation.patch_size)


def _prevent(question: Question, addition: Object | None, run: FinishedRun, seed: int | None) -> str:
    assert addition
    explainer, settings = Explainer(run), run.settings
    level, start = question.level, question.start
    seed = seed_of(state_tensor(level, start)) if seed is None else seed
    before = explainer.act(level, start, seed=seed)
    _say_suggestions(question, before.suggestions, run)
    found = why_not(explainer.agent, level, start, addition, settings.suggestions, seed=settings.seed, turn_seed=seed)
    if found.after:
        click.echo(f"\nThe agent would not suggest {addition} if you were to:")
        for edit in found.edits:
            click.echo(f"  {describe_edit(edit)}")
        old, new = (each.forward.q[0, output_of(addition, start)] for each in (before, found.after))
        same = f"the same window and with --seed {seed}" if settings.hindsight else "the same window"
        click.echo(f"Its Q would go from {old:.5f} to {new:.5f}, in {same}.")
        if len(found.edits) == 1:
            click.echo("One edit is the fewest possible, though others may work too.")
        else:
            click.echo(f"None of these {len(found.edits)} can be left out, but fewer other edits may do.")
    else:
        click.echo(f"\nNot found: no {MAX_EDITS} or fewer of the edits tried prevent {addition}. Others may.")
    click.echo(f"Screened {found.screened:,} single edits, and put {found.checked:,} levels to the agent.")
    after = _objects(found.after.suggestions) if found.after else []
    return draw_why_not(question, addition, found.edits, before=_objects(before.suggestions), after=after)


def _objects(suggestions: Sequence[Suggestion]) -> list[Object]:
    return [each.object for each in suggestions]


def _say_suggestions(question: Question, suggestions: Sequence[Suggestion], run: FinishedRun) -> None:
    click.echo(f"{question.name}, {question.columns()}")
    if question.simulated:
        click.echo("Simulated data: this state, or data that the agent was trained on, is not from people.")
    heading = "The agent suggests" if question.built is None else "The step that builds it adds"
    click.echo(f"\n{heading}:" if suggestions else "\nThe agent suggests nothing, as nothing fits.")
    for each in suggestions:
        click.echo(
            f"  {each.object!s:<24} Q = {each.q:.4f}{f'  {support([each.q])}' if run.settings.hindsight else ''}"
        )


def _say_answer(method: str, answer: Answer, subject: str) -> None:
    match answer:
        case MrinAnswer(filter=most):
            which, how = ("no filter", "activated") if most is None else (f"filter {most}", "the most activated")
            click.echo(f"\nThe paper's method, for the state: {which} of {answer.layer} is {how}.")
            _say_sources(f"Votes of its {answer.voters} changed weights, most responsible first", answer.instances, "g")
        case ScoredAnswer():
            click.echo(f"\n{METHODS[method].title}, on {subject}:")
            _say_sources("Supporters, most responsible first", answer.instances, "+.3g")
            _say_sources("Opponents", answer.opponents, "+.3g")


def _say_sources(heading: str, sources: Sequence[Source], number: str) -> None:
    click.echo(f"  {heading}:" + " none" * (not sources))
    for each in sources:
        where = f"{each.object} in level" if each.object else "level"
        click.echo(f"  {format(each.score, number):>10}  {each.study}/{each.instance}  ({where} {each.level})")
