rule training_set:
    """Gather the instances to train on. It reads the training logs alone, so test data is no cause to retrain."""
    input:
        replays=output_of("replay", each=training_log),
        levels=user_files(training_levels),
    output:
        instances=STORE / "training-set/{key}/training/instances.h5",
        size=STORE / "training-set/{key}/training/size.json",
    log:
        LOGS / "training-set/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(agent_and_its_targets),
        split=details(training_split),
        code=code(),
    shell:
        "mrin training-set {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule train_agent:
    """Train the agent, and record what each instance does to the weights.

    It waits for every study, so that a fault in any log stops the run first. A local agent also gets an agent.keras.
    """
    input:
        instances=output_of("training_set", "instances"),
        network=user_files(the_network),
        studies=output_of("study_tensors", "tensors", each=study_without_the_agent, read=False),
    output:
        agent=STORE / "train/{key}/training/agent.h5",
        mrin=STORE / "train/{key}/training/mrin.h5",
    log:
        LOGS / "train/{key}.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: training_cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(agent_and_its_targets, "training_seed", its_training, besides=["checkpoint_seconds"]),
        network=details(the_built_network),
        code=code(the_agent, its_trainer),
    shell:
        "mrin train {input.instances:q} {input.network:q}"
        " --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule rank_data:
    """Rank the training participants and levels by how well a local agent that has not seen them foresees them."""
    input:
        instances=output_of("training_set", "instances"),
        network=user_files(the_network),
    output:
        ranking=STORE / "rank/{key}/training/ranking.tsv",
    log:
        LOGS / "rank/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent", "training_seed", "local"),
        owners=details(owners_of_the_logs),
        network=details(the_built_network),
        code=code(the_agent, its_trainer),
    shell:
        "mrin rank {input.instances:q} {input.network:q}"
        " --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule export_agent:
    """Write the paper's agent as a standard Keras file."""
    input:
        agent=output_of("train_agent", "agent"),
    output:
        keras=STORE / "export/{key}/training/agent.keras",
    log:
        LOGS / "export/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent"),
        code=code(the_agent),
    shell:
        "mrin export {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"
