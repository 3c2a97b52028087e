"""The commands that the rules call. Those made with `step` can also be run by hand.

Each function imports the code that it computes with. A step therefore loads only the libraries that it needs, and its
code digest covers only its own function and those imports, so editing one step reruns no other. The imports at the top
are in no digest, and must not compute anything.
"""

from functools import partial
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from mrin.cli.jobs import StepCommand, rule_step, splits_of, step
from mrin.cli.options import NEW_FILE, settings_option, with_named_network
from mrin.files import read_json, write_json
from mrin.layout import NAMES, Results
from mrin.store.folders import INSTANCES
from mrin.store.manifest import Published
from mrin.store.work import Work, read_spec

# The steps of logs.smk.


@step("STUDY")
def simulate(work: Work, _threads: int) -> None:
    """Write the logs of a simulated STUDY with scripted partners."""
    from mrin.simulation.study import write_simulation

    write_simulation(work.made.simulated(work.subject), work.settings.study(work.subject), work.settings.seed)


@step("STUDY")
def cocreate(work: Work, threads: int) -> None:
    """Write the logs of a simulated STUDY whose designers work with the trained agent."""
    from mrin.agent.action import as_partner
    from mrin.agent.kinds import AGENTS
    from mrin.agent.local.learning import learning_partner
    from mrin.simulation.partners import MAX_ADDITIONS
    from mrin.simulation.study import write_simulation

    settings, study = work.settings, work.settings.study(work.subject)
    agent = AGENTS[settings.agent].load(work.given.agent(), threads, network=work.network)
    new_partner = partial(as_partner, agent, settings.suggestions)
    if study.simulate and study.simulate.learn:  # it would take what the simulator cuts off for deleted
        within = replace(settings.suggestions, limit=min(settings.suggestions.limit, MAX_ADDITIONS))
        new_partner = partial(learning_partner, agent, within)
    write_simulation(work.made.simulated(work.subject), study, settings.seed, new_partner)


@step("STUDY")
def tensors(work: Work, _threads: int) -> None:
    """Turn a STUDY's logs or levels into its instances, its tensors and its intake table."""
    from mrin.data.assembly import write_study

    (split,) = splits_of(work, work.subject)
    write_study(split, work.given, work.made, work.settings)


# The steps of training.smk.


@step()
def training_set(work: Work, _threads: int) -> None:
    """Gather the instances to train on: every study's, but those held out or excluded."""
    from mrin.data.training_set import training_examples, write_training_set

    write_training_set(training_examples(splits_of(work), work.given, work.settings), work.made, work.settings)


@step(files="TENSORS")
def train(work: Work, threads: int) -> None:
    """Train the agent, and track each instance's weight changes.

    It trains on the run's training set, or else on the training instances of some TENSORS files.
    """
    from mrin.agent.kinds import AGENTS
    from mrin.agent.training import train_agent
    from mrin.data.tensors import check_targets, read_examples
    from mrin.data.training_set import read_training_set, write_training_set
    from mrin.upgrade import take_over

    settings = with_named_network(work.settings, work.network)
    if work.files and settings.exclude:
        raise click.UsageError("`exclude` applies to the run's training set, so give no TENSORS")
    if work.files:
        check_targets(work.files, hindsight=settings.hindsight)
        write_training_set(read_examples(work.files, test=False), work.made, settings)
    examples = read_training_set((work.made if work.files else work.given).training_set())
    AGENTS[settings.agent].trainer().use_threads(threads, settings.agent_training)
    if not (work.spec and take_over(work.given.root, examples, settings, work.made)):
        train_agent(examples, settings, work.made, work.workspace)


@rule_step
def rank(work: Work) -> None:
    """For a rule: rank the training participants and levels by how well they fit the rest."""
    from mrin.agent.kinds import AGENTS
    from mrin.data.training_set import read_training_set
    from mrin.explain.ranking import write_ranking

    AGENTS[work.settings.agent].trainer().use_threads(1, work.settings.local)
    examples = read_training_set(work.given.training_set())
    write_ranking(work.made.ranking(), examples, work.details["owners"], work.settings)


# The steps of explanation.smk.


@step("METHOD")
def fit(work: Work, threads: int) -> None:
    """Fit a METHOD, such as influence, on the trained agent and its training set."""
    from mrin.explain.fitting import write_method
    from mrin.finished import FinishedRun

    write_method(FinishedRun(work.given, work.settings, threads=threads, network=work.network), work.subject, work.made)


@step("STUDY")
def activations(work: Work, threads: int) -> None:
    """Run the agent on a STUDY's test instances."""
    from mrin.explain.activations import write_activations
    from mrin.finished import FinishedRun

    write_activations(
        FinishedRun(work.given, work.settings, threads=threads, network=work.network), work.subject, work.made
    )


@step("STUDY")
def explain_study(work: Work, _threads: int) -> None:
    """Explain all of a STUDY's test instances, by each method."""
    from mrin.explain.stored import write_explanations

    ready = [path for path in work.inputs if path.parent.parent.name == INSTANCES]
    write_explanations(work.given, work.made, work.subject, work.settings, ready)


@click.command(cls=StepCommand)
@click.argument("inputs", nargs=-1, type=click.Path(path_type=Path))
@settings_option
@click.option("--output", type=NEW_FILE, required=True)
def explain_instance(inputs: tuple[Path, ...], settings: dict, output: Path) -> None:
    """For a rule: explain the one test instance that the output is named for. By hand, there is `mrin explain`."""
    from mrin.explain.explanation import write_explanation
    from mrin.explain.stored import explain_instances

    work, _ = read_spec(inputs, settings, output)
    write_explanation(output, *explain_instances(work.given, work.subject, [output.stem], work.settings))


# The steps of evaluation.smk.


@step()
def evaluate(work: Work, _threads: int) -> None:
    """Score the explanations of every test set."""
    from mrin.evaluation.tables import write_evaluation
    from mrin.finished import FinishedRun

    write_evaluation(FinishedRun(work.given, work.settings), work.made)


@rule_step
def conditions(work: Work) -> None:
    """For a rule: compare the conditions of each study whose logs have records."""
    from mrin.logs.folder import LogFile
    from mrin.report.conditions_page import write_analysis

    assert work.spec
    paths, planned = iter(work.spec.paths), msgspec.convert(work.details["studies"], list[tuple[str, list[LogFile]]])
    studies = {name: [replace(log, path=next(paths)) for log in logs] for name, logs in planned}
    write_analysis(studies, work.made.conditions().parent)


@rule_step
def compare(work: Work) -> None:
    """For a rule: put every run's scores side by side."""
    from mrin.evaluation.comparison import write_comparison

    runs = [Results(path.parents[1]) for path in work.inputs if path.match(str(NAMES.evaluation("summary")))]
    write_comparison(work.made.comparison(), zip(work.details["runs"], runs, strict=True))


@rule_step
def rankings(work: Work) -> None:
    """For a rule: join the rankings of the runs' training data."""
    from mrin.evaluation.comparison import write_rankings

    runs = [Results(path.parents[1]) for path in work.inputs]
    write_rankings(work.made.rankings(), zip(work.details["runs"], runs, strict=True))


# The steps of faithfulness.smk.


@step("TRIAL")
def attribute(work: Work, threads: int) -> None:
    """As `retrain`, for a TRIAL such as seed-0, and also store every method's scores."""
    from mrin.faithfulness.attributions import write_attributions
    from mrin.faithfulness.trials import prepared_trial
    from mrin.finished import FinishedRun

    settings = with_named_network(work.settings, work.network)
    trial = prepared_trial(work.subject, work.given, settings, threads)
    write_attributions(work.made.trial(work.subject), trial, FinishedRun(work.given, settings).studies, settings)


@step("TRIAL")
def retrain(work: Work, threads: int) -> None:
    """Train the agent of a TRIAL, such as half-3, on part of the training set, and store its Q values."""
    from mrin.faithfulness.retraining import retrain
    from mrin.faithfulness.trials import prepared_trial

    settings = with_named_network(work.settings, work.network)
    trial = prepared_trial(work.subject, work.given, settings, threads)
    retrain(work.subject, trial, work.given, work.made, settings)


@step("PART")
def measure(work: Work, _threads: int) -> None:
    """Write the table of one PART of the faithfulness target, such as lds, from its trials."""
    from mrin.faithfulness.measures import write_measures
    from mrin.finished import FinishedRun

    write_measures(work.made.faithfulness(work.subject), work.subject, FinishedRun(work.given, work.settings))


@step()
def faithfulness(work: Work, _threads: int) -> None:
    """Join the tables of the faithfulness target, with a row per method."""
    from mrin.faithfulness.summary import write_summary

    write_summary(work.given, work.made)


# The steps of blackbox.smk.


@step()
def blackbox_tables(work: Work, threads: int) -> None:
    """Run and compare the model-agnostic methods, and write their tables."""
    from mrin.blackbox.comparison.findings import write_findings

    write_findings(work.made.blackbox(""), work.settings.blackbox, seed=work.settings.seed, threads=threads)


@step(files="TENSORS")
def sprite_importance(work: Work, threads: int) -> None:
    """Say which sprites matter to the agent, on the test states of some TENSORS files, or of all the run's.

    Each sprite's objects are shuffled three times among up to 150 test states, or training states if there are none.
    In results/blackbox/sprites.tsv, `importance` is the total absolute change in the Q of the states' suggestions,
    divided by their total absolute Q, and `spread` is its standard deviation. Common sprites tend to score higher, and
    a sprite that is the same in every state scores 0.
    """
    from mrin.explain.importance import write_importance
    from mrin.finished import FinishedRun

    write_importance(
        work.made.blackbox("sprites.tsv"),
        FinishedRun(work.given, work.settings, threads=threads, network=work.network),
        work.files,
    )


@step()
def blackbox_page(work: Work, _threads: int) -> None:
    """Write the page of the model-agnostic methods, with the agent's sprites if the run has their table."""
    from mrin.blackbox.comparison.records import Findings
    from mrin.report.blackbox import read_agent_table, write_page

    given = work.given
    sprites = read_agent_table(given.blackbox("sprites.tsv")) if given.has(NAMES.blackbox("sprites.tsv")) else []
    write_page(read_json(given.blackbox("findings.json"), Findings), work.made.blackbox(""), sprites=sprites)


# The steps of report.smk and publish.smk.


@rule_step
def excerpt(work: Work) -> None:
    """For a rule: gather a named run's finding and explanations for the main report."""
    from mrin.finished import FinishedRun
    from mrin.report.checks import read_checks, tables_in
    from mrin.report.contents import read_contents
    from mrin.report.excerpt import excerpt_of

    contents = read_contents(FinishedRun(work.given, work.settings, name=work.details["run"]))
    write_json(work.made.excerpt(contents.name), excerpt_of(contents, read_checks(tables_in(work.given))))


@step(files="FAITHFULNESS")
def report(work: Work, _threads: int) -> None:
    """Write report.html and the figures, with some tables of the FAITHFULNESS target, or else all that the run has."""
    from mrin.finished import FinishedRun
    from mrin.game.definition import Game, using_game
    from mrin.report.checks import tables_in
    from mrin.report.document import write_report

    given = work.given
    tables = work.files or tables_in(given)
    name = given.manifest.run if isinstance(given, Published) else work.details["run"]
    with using_game(msgspec.convert(work.details.get("game"), Game | None) or work.settings.game):
        write_report(FinishedRun(given, work.settings, name=name), work.made, tables)


@click.command()
@click.argument("request", type=click.Path(dir_okay=False, path_type=Path))
def publish(request: Path) -> None:
    """For a rule: put the finished results that a REQUEST lists in their run's folder."""
    from mrin.store.publishing import Publication, publish

    publish(read_json(request, Publication))
