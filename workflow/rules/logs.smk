rule simulate:
    output:
        directory(RESULTS.simulated("{study}")),
    log:
        "results/logs/simulate/{study}.log",
    wildcard_constraints:
        study=any_of(PLAN.before_training),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=lambda wildcards: 2 + len(PLAN.replays(wildcards.study)) // 1000,
    params:
        settings=lambda wildcards: PLAN.simulation(wildcards.study),
        levels=lambda wildcards: PLAN.levels[wildcards.study],
        code=code_digest("simulate"),
    shell:
        "mrin simulate {wildcards.study:q} --settings {params.settings:q} 2> {log:q}"


rule cocreate:
    input:
        RESULTS.agent,
    output:
        directory(RESULTS.simulated("{study}")),
    log:
        "results/logs/cocreate/{study}.log",
    wildcard_constraints:
        study=any_of(PLAN.after_training),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: NEEDS.agent_memory(),
        runtime=lambda wildcards: 5 + len(PLAN.replays(wildcards.study)) // 20,
    params:
        settings=lambda wildcards: PLAN.simulation(wildcards.study, "suggestions"),
        levels=lambda wildcards: PLAN.levels[wildcards.study],
        code=code_digest("cocreate"),
    shell:
        "mrin cocreate {wildcards.study:q} --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule replay:
    input:
        lambda wildcards: PLAN.log_source(wildcards.study),
    output:
        RESULTS.replay("{study}", "{log}"),
    log:
        "results/logs/replay/{study}/{log}.log",
    group:
        "replays"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards: reading_memory(PLAN.log_mb(wildcards.study, wildcards.log)),
        runtime=1,
    params:
        # Snakemake does not track a param that takes `output`, so moving the logs reruns nothing.
        path=lambda wildcards, output: PLAN.log_path(wildcards.study, wildcards.log),
        contents=lambda wildcards: PLAN.log_digest(wildcards.study, wildcards.log),
        code=code_digest("replay"),
    shell:
        "mrin replay -- {params.path:q} {output:q} 2> {log:q}"


rule study_tensors:
    input:
        lambda wildcards: PLAN.replays(wildcards.study),
    output:
        RESULTS.tensors("{study}"),
        RESULTS.study("{study}"),
        RESULTS.intake("{study}"),
    log:
        "results/logs/tensors/{study}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=input_memory,
        runtime=input_time,
    params:
        settings=lambda wildcards: PLAN.section("seed", "targets", studies=[wildcards.study]),
        scores=lambda wildcards: PLAN.scores_text(wildcards.study),
        code=code_digest("tensors"),
    shell:
        "mrin tensors {wildcards.study:q} --settings {params.settings:q} 2> {log:q}"
