rule evaluate:
    input:
        [RESULTS.study(study) for study in PLAN.rosters],
        [RESULTS.tensors(study) for study in PLAN.rosters],
        [RESULTS.activations(study) for study in PLAN.test],
        RESULTS.store,
        explanations,
    output:
        summary=RESULTS.evaluation / "summary.tsv",
        tables=[
            RESULTS.evaluation / f"{name}.tsv" for name in ("by_kind", "explainability", "labelling_error", "agent")
        ],
        settings=RESULTS.settings,
    log:
        "results/logs/evaluate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=reading_memory(PLAN.studies_mb()),
        runtime=reading_time(PLAN.studies_mb()),
    params:
        settings=PLAN.section(
            "seed", "targets", "training", "suggestions", "mrin", "influence", "evaluation", studies=PLAN.rosters
        ),
        code=code_digest("evaluate"),
    shell:
        "mrin evaluate --settings {params.settings:q} 2> {log:q}"
