rule excerpt:
    """Gather a named run's finding and explanations, which the main run's report shows too."""
    input:
        scores=output_of("score"),
        instances=output_of("training_set", "instances"),
        mrin=output_of("train_agent", "mrin"),
        studies=output_of("study_tensors", "study", each=study),
        explanations=output_of("explain_study", each=test_set),
        faithfulness=output_of("measure", each=available_part),
    output:
        excerpt=directory(STORE / "excerpt/{key}/excerpts"),
    log:
        LOGS / "excerpt/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(*OF_A_RUN),
        run=details(name_of_the_run),
        code=code(),
    shell:
        "mrin excerpt {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule write_report:
    """Write the report and its figures, with the tables of faithfulness that are finished or asked for."""
    input:
        scores=output_of("score"),
        instances=output_of("training_set", "instances"),
        mrin=output_of("train_agent", "mrin"),
        studies=output_of("study_tensors", "study", each=study),
        explanations=output_of("explain_study", each=test_set),
        conditions=output_of("conditions", each=if_recorded),
        ranking=output_of("rank_data", each=if_ranked),
        comparison=output_of("compare", each=if_main),
        excerpts=output_of("excerpt", each=other_run),
        rankings=output_of("compare_rankings", each=if_any_is_ranked),
        faithfulness=output_of("measure", each=available_part),
    output:
        [
            captioned(f"figures/{name}.svg", "Figures")
            for name in ("explanation", "explainability", "labelling_error", "loss")
        ],
        page=captioned("report.html", "Report"),
        figures=directory(STORE / "report/{key}/figures"),
    log:
        LOGS / "report/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(*OF_A_RUN),
        run=details(name_of_the_run),
        art=details(the_games_art),
        code=code(),
    shell:
        "mrin report {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"
