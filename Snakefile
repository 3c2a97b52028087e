# Explainability via Responsibility: from Morai Maker logs to explanations and their scores.


include: "workflow/rules/common.smk"
include: "workflow/rules/logs.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/explanation.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/faithfulness.smk"
include: "workflow/rules/blackbox.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/bench.smk"


report: "workflow/rules/captions/workflow.rst"


rule all:
    default_target: True
    input:
        goals,
    localrule: True


# What each target needs is in wiring/request.py. A result's path is a target too: it names a rule, and is no rule's
# output, since Snakemake deletes a job's outputs before it starts.
for target in (*TARGETS[1:], *PATHS):

    rule:
        name:
            target
        input:
            goals,
        localrule: True
