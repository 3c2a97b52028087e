rule simulate:
    """Write the logs of a simulated study with scripted partners."""
    input:
        levels=user_files(levels_to_build_toward),
    output:
        logs=directory(STORE / "simulate/{key}/simulated/{study}"),
    log:
        LOGS / "simulate/{study}/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", the_simulation),
        code=code(),
    shell:
        "mrin simulate {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule cocreate:
    """Write the logs of a simulated study whose designers work with the trained agent."""
    input:
        agent=output_of("train_agent", "agent"),
        levels=user_files(levels_to_build_toward),
        network=user_files(the_network),
    output:
        logs=directory(STORE / "cocreate/{key}/simulated/{study}"),
    log:
        LOGS / "cocreate/{study}/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent", its_network, "seed", "suggestions", "game", the_simulation),
        code=code(the_agent),
    shell:
        "mrin cocreate {input:q} --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule replay:
    """Replay one log, which is simulated or the user's own."""
    input:
        simulated=output_of("simulate", each=if_scripted),
        cocreated=output_of("cocreate", each=if_with_the_agent),
        log=user_files(the_log),
    output:
        replay=STORE / "replay/{key}/replays/{study}/{log}.json",
    log:
        LOGS / "replay/{study}/{log}/{key}.log",
    group:
        "replays"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings(),
        log=details(the_simulated_log),
        code=code(),
    shell:
        "mrin replay {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"


rule study_tensors:
    """Turn a study's replays, or its finished levels, into instances and their tensors, which for Mario are 40×15×34."""
    input:
        replays=output_of("replay", each=log_of_the_study),
        levels_and_records=user_files(files_of_the_study),
    output:
        tensors=STORE / "tensors/{key}/tensors/{study}.h5",
        study=STORE / "tensors/{key}/studies/{study}.json",
        intake=STORE / "tensors/{key}/intake/{study}.tsv",
    log:
        LOGS / "tensors/{study}/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "agent", "targets"),
        split=details(split_of_the_study),
        code=code(),
    shell:
        "mrin tensors {input:q} --settings {params.settings:q} --output {output:q} 2> {log:q}"
