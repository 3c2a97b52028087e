# Explainability via Responsibility: from Morai Maker logs to explanations and their scores.
from snakemake.utils import min_version

min_version("9.20")


include: "workflow/rules/common.smk"
include: "workflow/rules/logs.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/explanation.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/faithfulness.smk"
include: "workflow/rules/blackbox.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/bench.smk"


report: "workflow/rules/captions/workflow.rst"


rule all:
    """The report, and every run's scores."""
    default_target: True
    input:
        TARGETS.finished_runs(with_report=True),
    localrule: True
