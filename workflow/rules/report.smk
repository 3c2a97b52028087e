rule write_report:
    input:
        [RESULTS.study(study) for study in PLAN.rosters],
        RESULTS.store,
        RESULTS.influence,
        rules.evaluate.output,
        explanations,
        faithfulness=faithfulness_tables,
    output:
        captioned(RESULTS.report, "Report"),
        captioned(RESULTS.figures / "explanation.svg", "Figures"),
        captioned(RESULTS.figures / "explainability.svg", "Figures"),
        captioned(RESULTS.figures / "labelling_error.svg", "Figures"),
        captioned(RESULTS.figures / "loss.svg", "Figures"),
    log:
        "results/logs/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=reading_memory(PLAN.studies_mb()),
        runtime=reading_time(PLAN.studies_mb()),
    params:
        settings=PLAN.section("seed", "mrin", "evaluation", studies=PLAN.rosters),
        code=code_digest("report"),
    shell:
        "mrin report --settings {params.settings:q} {input.faithfulness:q} 2> {log:q}"
