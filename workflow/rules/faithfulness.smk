FAITHFULNESS_TENSORS = [RESULTS.tensors(study) for study in PLAN.before_training]
FAITHFULNESS_STUDIES = [RESULTS.study(study) for study in PLAN.before_training]


rule retrain:
    input:
        tensors=FAITHFULNESS_TENSORS,
        reference=lambda wildcards: [RESULTS.trial(name) for name in schedule.needs(wildcards.trial)],
    output:
        RESULTS.trial("{trial}"),
    log:
        "results/logs/faithfulness/{trial}.log",
    wildcard_constraints:
        trial=rf"({any_of(schedule.PLAIN)})-\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: NEEDS.training_memory(),
        runtime=lambda wildcards, input: NEEDS.training_time(SETTINGS.faithfulness.instances),
    params:
        settings=lambda wildcards: trials.trial_settings(PLAN, wildcards.trial),
        code=code_digest("retrain"),
    shell:
        "mrin retrain {wildcards.trial} {input.tensors:q} --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule attribute:
    input:
        tensors=FAITHFULNESS_TENSORS,
        studies=FAITHFULNESS_STUDIES,
    output:
        RESULTS.trial("{trial}"),
    log:
        "results/logs/faithfulness/{trial}.log",
    wildcard_constraints:
        trial=rf"({any_of(schedule.EXPLAINED)})-\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: NEEDS.attribution_memory(SETTINGS.faithfulness.instances),
        runtime=lambda wildcards, input: NEEDS.training_time(SETTINGS.faithfulness.instances),
    params:
        settings=lambda wildcards: trials.trial_settings(PLAN, wildcards.trial),
        code=code_digest("attribute"),
    shell:
        "mrin attribute {wildcards.trial} {input.tensors:q} --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule measure:
    input:
        tensors=FAITHFULNESS_TENSORS,
        studies=FAITHFULNESS_STUDIES,
        trials=lambda wildcards: [
            RESULTS.trial(name) for name in schedule.trials_of(wildcards.part, SETTINGS.faithfulness, SETTINGS.seed)
        ],
    output:
        RESULTS.faithfulness_table("{part}"),
    log:
        "results/logs/faithfulness/{part}.log",
    wildcard_constraints:
        part=any_of(schedule.PARTS),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=reading_memory(PLAN.studies_mb()),
        runtime=input_time,
    params:
        settings=PLAN.section("seed", "evaluation", "faithfulness"),
        basis=lambda wildcards: trials.basis(PLAN),
        code=code_digest("faithfulness"),
    shell:
        "mrin faithfulness measure {wildcards.part} {input.tensors:q} --settings {params.settings:q}"
        " --basis {params.basis} 2> {log:q}"


rule faithfulness_summary:
    input:
        [RESULTS.faithfulness_table(part) for part in schedule.PARTS],
    output:
        RESULTS.faithfulness_table("summary"),
    log:
        "results/logs/faithfulness/summary.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=input_memory,
        runtime=input_time,
    shell:
        "mrin faithfulness summary 2> {log:q}"


# These targets also bring the report up to date, if there is one.
for target in ("faithfulness", *schedule.PARTS):

    rule:
        name:
            target
        input:
            RESULTS.faithfulness_table("summary" if target == "faithfulness" else target),
            [RESULTS.report] if RESULTS.report.exists() else [],
        localrule: True
