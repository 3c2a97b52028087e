# Test data is checked before training, yet is no cause to retrain, so `train` takes it as ancient() input.
# While Snakemake means to remake such an input, it overlooks every other reason to run the jobs after it.
# Hence `check` is a checkpoint, after which it looks again, and `training_causes` keeps a dry run true.


checkpoint check:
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


rule training_causes:
    output:
        RESULTS.causes,
    log:
        "results/logs/training_causes.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=50,
        runtime=1,
    params:
        settings=PLAN.section("seed", "targets", "training"),
        logs_and_scores=PLAN.training_digest(),
        code=code_digest("tensors", "train"),
    shell:
        "printf '%s\\n' {params:q} > {output:q} 2> {log:q}"


rule train:
    """Reruns for the training participants' replays, and not for the tensor files, which hold test data too."""
    input:
        causes=RESULTS.causes,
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
        mem_mb=lambda wildcards, input: 8000 + input.size_mb,
        runtime=10,
    params:
        code=code_digest("export"),
    shell:
        "mrin export {output:q} 2> {log:q}"
