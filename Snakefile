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


localrules:
    all,
    tensors,
    explain,


rule all:
    default_target: True
    input:
        rules.evaluate.output,
        RESULTS.report,


rule tensors:
    input:
        [RESULTS.tensors(study) for study in PLAN.before_training],


rule explain:
    input:
        explanations,
