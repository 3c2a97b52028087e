rule influence:
    input:
        agent=RESULTS.agent,
        tensors=ancient(TRAINING_TENSORS),
    output:
        RESULTS.influence,
    log:
        "results/logs/influence.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards, input: NEEDS.agent_threads()
    resources:
        mem_mb=lambda wildcards, input: NEEDS.agent_memory(),
        runtime=lambda wildcards, input: NEEDS.agent_time(),
    params:
        code=code_digest("influence"),
    shell:
        "mrin influence {input.tensors:q} --threads {threads} 2> {log:q}"


checkpoint activations:
    """It waits for `check`: Snakemake plans anew after a checkpoint, and would retrain if that file were away."""
    input:
        RESULTS.agent,
        RESULTS.influence,
        RESULTS.study("{study}"),
        RESULTS.tensors("{study}"),
        checked=ancient(RESULTS.checked),
        tensors=ancient(TRAINING_TENSORS),
    output:
        RESULTS.activations("{study}"),
        RESULTS.test_ids("{study}"),
    log:
        "results/logs/activations/{study}.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards, input: NEEDS.agent_threads()
    resources:
        mem_mb=lambda wildcards, input: NEEDS.agent_memory(),
        runtime=lambda wildcards, input: NEEDS.agent_time(),
    params:
        settings=PLAN.section("seed", "suggestions", "mrin"),
        code=code_digest("activations"),
    shell:
        "mrin activations {wildcards.study:q} {input.tensors:q} --settings {params.settings:q}"
        " --threads {threads} 2> {log:q}"


rule explain_instance:
    input:
        RESULTS.activations("{study}"),
        RESULTS.store,
    output:
        RESULTS.explanation("{study}", "{instance}"),
    log:
        "results/logs/explain/{study}/{instance}.log",
    group:
        "explanations"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=200,
        runtime=1,
    params:
        settings=PLAN.section("seed", "suggestions", "mrin", "influence"),
        code=code_digest("explain_instance"),
    shell:
        "mrin explain-instance {wildcards.study:q} {wildcards.instance:q} --settings {params.settings:q} 2> {log:q}"
