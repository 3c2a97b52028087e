rule score:
    """Score each method's explanations, and the controls, by the paper's evaluations, the swap test and a stand-in."""
    input:
        instances=output_of("training_set", "instances"),
        studies=output_of("study_tensors", "tensors", "study", each=study),
        activations=output_of("activations", "activations", each=test_set),
        explanations=output_of("explain_study", each=test_set),
    output:
        summary=STORE / "evaluate/{key}/evaluation/summary.tsv",
        by_kind=STORE / "evaluate/{key}/evaluation/by_kind.tsv",
        explainability=STORE / "evaluate/{key}/evaluation/explainability.tsv",
        labelling_error=STORE / "evaluate/{key}/evaluation/labelling_error.tsv",
        agent=STORE / "evaluate/{key}/evaluation/agent.tsv",
        prediction=STORE / "evaluate/{key}/evaluation/prediction.tsv",
        settings=STORE / "evaluate/{key}/evaluation/settings.json",
    log:
        LOGS / "evaluate/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(*OF_A_RUN),
        code=code(),
    shell:
        "mrin evaluate {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule conditions:
    """Compare the conditions of live sessions. It reads no result, so it never waits for an agent."""
    input:
        sessions=user_files(logs_and_records),
    output:
        conditions=STORE / "conditions/{key}/evaluation/conditions.tsv",
        differences=STORE / "conditions/{key}/evaluation/conditions_differences.tsv",
        participants=STORE / "conditions/{key}/evaluation/conditions_participants.tsv",
        sessions=STORE / "conditions/{key}/evaluation/conditions_sessions.tsv",
        additions=STORE / "conditions/{key}/evaluation/conditions_additions.tsv",
        page=STORE / "conditions/{key}/evaluation/conditions.html",
        svg=STORE / "conditions/{key}/evaluation/conditions.svg",
        pdf=STORE / "conditions/{key}/evaluation/conditions.pdf",
    log:
        LOGS / "conditions/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        sessions=details(recorded_sessions),
        code=code(),
    shell:
        "mrin conditions {input:q} --output {output:q} 2> {log:q}"


rule compare:
    """Put the runs' scores side by side."""
    input:
        scores=output_of("score", "summary", "agent", "prediction", each=compared_run),
    output:
        comparison=STORE / "compare/{key}/comparison.tsv",
    log:
        LOGS / "compare/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        runs=details(descriptions_of_the_runs),
        code=code(),
    shell:
        "mrin compare {input:q} --output {output:q} 2> {log:q}"


rule compare_rankings:
    """Join the rankings of the runs' training data."""
    input:
        rankings=output_of("rank_data", each=ranked_run),
    output:
        rankings=STORE / "rankings/{key}/rankings.tsv",
    log:
        LOGS / "rankings/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        runs=details(names_of_the_ranked_runs),
        code=code(),
    shell:
        "mrin rankings {input:q} --output {output:q} 2> {log:q}"
