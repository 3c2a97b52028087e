rule tensors:
    """Every run's instances, except those of a study that needs the agent."""
    input:
        TARGETS.published("study_tensors", each=study_without_the_agent, every_run=True),
    localrule: True


rule train:
    """Every run's agent."""
    input:
        TARGETS.published("train_agent", every_run=True),
    localrule: True


rule explain:
    """Every run's explanations."""
    input:
        TARGETS.published("fit_method", each=fitted_method, every_run=True),
        TARGETS.published("explain_study", each=test_set, every_run=True),
    localrule: True


rule evaluate:
    """Every run's scores, and their comparison."""
    input:
        TARGETS.finished_runs(with_report=False),
    localrule: True


rule export:
    """The agent as a standard Keras file."""
    input:
        TARGETS.published("export_agent"),
    localrule: True


rule faithfulness:
    """All tests of the explanations against retraining."""
    input:
        TARGETS.published("faithfulness_summary"),
    localrule: True


rule blackbox:
    """The page of the model-agnostic methods."""
    input:
        TARGETS.published("blackbox_page"),
    localrule: True


for name in PARTS:

    rule:
        """One test of faithfulness."""
        name:
            name
        input:
            TARGETS.published("measure", each=lambda job, name=name: [job._replace(part=name)]),
        localrule: True
