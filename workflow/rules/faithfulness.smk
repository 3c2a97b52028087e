rule attribute:
    """Train an agent on part of the data, and store every method's scores for it."""
    input:
        instances=output_of("training_set", "instances"),
        studies=output_of("study_tensors", "tensors", "study", each=study_without_the_agent),
        network=user_files(the_network),
    output:
        trial=STORE / "attribute/{key}/faithfulness/trials/{trial}.h5",
    log:
        LOGS / "attribute/{trial}/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "training_seed", "agent", "targets", its_training, sizes_of_the_trial, its_studies),
        methods=details(lines_of(all_methods)),
        network=details(the_built_network),
        code=code(the_agent, its_trainer, modules_of(all_methods)),
    shell:
        "mrin attribute {input:q} --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule retrain:
    """Train an agent on other data, and store its values for what the reference trial's agent suggests."""
    input:
        instances=output_of("training_set", "instances"),
        studies=output_of("study_tensors", "tensors", "study", each=study_without_the_agent),
        reference=output_of("attribute", each=its_reference),
        network=user_files(the_network),
    output:
        trial=STORE / "retrain/{key}/faithfulness/trials/{trial}.h5",
    log:
        LOGS / "retrain/{trial}/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "training_seed", "agent", "targets", its_training, sizes_of_the_trial, its_studies),
        network=details(the_built_network),
        code=code(the_agent, its_trainer),
    shell:
        "mrin retrain {input:q} --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule measure:
    """Measure the methods against the retrained agents, in one part of the tests, such as lds."""
    input:
        instances=output_of("training_set", "instances"),
        studies=output_of("study_tensors", "tensors", "study", each=study_without_the_agent),
        scores=output_of("attribute", each=explained_trial),
        values=output_of("retrain", each=plain_trial),
    output:
        table=STORE / "measure/{key}/faithfulness/{part}.tsv",
    log:
        LOGS / "measure/{part}/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "training_seed", "agent", "evaluation", "faithfulness", its_studies),
        code=code(),
    shell:
        "mrin measure {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule faithfulness_summary:
    """Join the parts in one table, with a row for each method."""
    input:
        tables=output_of("measure", each=part),
    output:
        summary=STORE / "faithfulness/{key}/faithfulness/summary.tsv",
    log:
        LOGS / "faithfulness/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        code=code(),
    shell:
        "mrin faithfulness {input:q} --output {output:q} 2> {log:q}"
