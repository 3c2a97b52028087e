rule blackbox_tables:
    """The methods on tables of data. It needs no agent, and knows a user's table by its contents."""
    output:
        findings=RESULTS.blackbox / "findings.json",
        tables=[RESULTS.blackbox / f"{name}.tsv" for name in ("iris", "datasets", "measures", "features", "curves")],
    log:
        "results/logs/blackbox/tables.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=lambda wildcards, threads: 500 + 700 * threads,
        runtime=15 + 5 * len(SETTINGS.blackbox.get("datasets", [])),
    params:
        settings=json.dumps(SETTINGS.blackbox, sort_keys=True),
        seed=SETTINGS.seed,
        data=own_tables_digest,
        code=code_digest("blackbox"),
    shell:
        "mrin blackbox --only tables --settings {params.settings:q} --seed {params.seed}"
        " --threads {threads} 2> {log:q}"


rule sprite_importance:
    input:
        agent=RESULTS.agent,
        tensors=[RESULTS.tensors(study) for study in PLAN.rosters],
    output:
        RESULTS.blackbox / "sprites.tsv",
    log:
        "results/logs/blackbox/sprites.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards, input: NEEDS.agent_threads()
    resources:
        mem_mb=lambda wildcards, input: NEEDS.agent_memory(),
        runtime=lambda wildcards, input: NEEDS.agent_time(),
    params:
        settings=PLAN.section("seed", "suggestions"),
        code=code_digest("sprite_importance"),
    shell:
        "mrin sprite-importance {input.tensors:q} --settings {params.settings:q} --threads {threads} 2> {log:q}"


rule blackbox:
    input:
        rules.blackbox_tables.output,
        sprites=rules.sprite_importance.output,
    output:
        RESULTS.blackbox / "index.html",
        directory(RESULTS.blackbox / "figures"),
    log:
        "results/logs/blackbox/page.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=5,
    params:
        code=code_digest("blackbox"),
    shell:
        "mrin blackbox --only page --agent-table {input.sprites:q} > {log:q} 2>&1"
