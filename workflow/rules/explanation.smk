rule fit_method:
    """Fit a method, such as influence, on the trained agent."""
    input:
        agent=output_of("train_agent", "agent", "mrin"),
        instances=output_of("training_set", "instances"),
        network=user_files(the_network),
    output:
        method=STORE / "fit/{key}/training/{method}.h5",
    log:
        LOGS / "fit/{method}/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent", its_network, "training_seed"),
        method=details(lines_of(the_method)),
        code=code(the_agent, modules_of(the_method)),
    shell:
        "mrin fit {input:q} --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


checkpoint activations:
    """Run the agent on a study's test instances. List them, and store what each one's explanation reads."""
    input:
        agent=output_of("train_agent", "agent", "mrin"),
        instances=output_of("training_set", "instances"),
        study=output_of("study_tensors", "tensors", "study"),
        methods=output_of("fit_method", each=fitted_method),
        network=user_files(the_network),
    output:
        activations=STORE / "activations/{key}/activations/{study}.h5",
        ids=STORE / "activations/{key}/activations/{study}.txt",
    log:
        LOGS / "activations/{study}/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent", its_network, "seed", "suggestions", "game", the_tracked_layer),
        methods=details(lines_of(fitted_methods)),
        code=code(the_agent, modules_of(fitted_methods)),
    shell:
        "mrin activations {input:q} --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule explain_study:
    """Gather a study's explanations. A named run has no job for each instance, so this makes them all."""
    input:
        activations=output_of("activations"),
        mrin=output_of("train_agent", "mrin"),
        explained=explained_instances,
    output:
        explanations=directory(STORE / "explain-study/{key}/explanations/{study}"),
    log:
        LOGS / "explain-study/{study}/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "suggestions", "mrin", "influence"),
        code=code(lambda job: [command_place("explain-instance")]),
    shell:
        "mrin explain-study {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule explain_instance:
    """Explain one test instance of the main run, by each method."""
    input:
        activations=rules.explain_study.input.activations,
        mrin=rules.explain_study.input.mrin,
    output:
        explanation=STORE / "explain-study/{key}/.instances/{study}/{instance}.json",
    log:
        LOGS / "explain-study/{study}/{key}/{instance}.log",
    group:
        "explanations"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=instance_resources().mem_mb,
        runtime=instance_resources().runtime,
    params:
        settings=rules.explain_study.params.settings,
    shell:
        "mrin explain-instance {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"
