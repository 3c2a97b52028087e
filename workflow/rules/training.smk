rule check:
    """Every study that does not need the agent is read in full before training starts."""
    input:
        [RESULTS.tensors(study) for study in PLAN.before_training],
    output:
        RESULTS.checked,
    log:
        "results/logs/check.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=input_memory,
        runtime=input_time,
    params:
        code=code_digest("check"),
    shell:
        "mrin check {input:q} 2> {log:q}"


rule train:
    """Reruns for the training participants' replays, and not for the tensor files, which hold test data too."""
    input:
        replays=PLAN.training_replays(),
        tensors=ancient(TRAINING_TENSORS),
        checked=ancient(RESULTS.checked),
    output:
        RESULTS.store,
        RESULTS.agent,
    log:
        "results/logs/train.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=lambda wildcards, input: NEEDS.training_memory(),
        runtime=lambda wildcards, input: NEEDS.training_time(),
    params:
        settings=PLAN.section("seed", "targets", "training"),
        studies=PLAN.training,
        scores=PLAN.training_scores(),
        code=code_digest("tensors", "train"),
    shell:
        "mrin train {input.tensors:q} --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule export:
    input:
        RESULTS.agent,
    output:
        RESULTS.keras,
    log:
        "results/logs/export.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 6000 + input.size_mb,
        runtime=10,
    params:
        code=code_digest("export"),
    shell:
        "mrin export {output:q} 2> {log:q}"
