rule blackbox_tables:
    """Run and compare the model-agnostic methods."""
    input:
        tables=user_files(own_tables),
    output:
        findings=STORE / "blackbox-tables/{key}/blackbox/findings.json",
        iris=STORE / "blackbox-tables/{key}/blackbox/iris.tsv",
        datasets=STORE / "blackbox-tables/{key}/blackbox/datasets.tsv",
        measures=STORE / "blackbox-tables/{key}/blackbox/measures.tsv",
        features=STORE / "blackbox-tables/{key}/blackbox/features.tsv",
        curves=STORE / "blackbox-tables/{key}/blackbox/curves.tsv",
        counterfactuals=STORE / "blackbox-tables/{key}/blackbox/counterfactuals.tsv",
    log:
        LOGS / "blackbox-tables/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("seed", "blackbox"),
        code=code(),
    shell:
        "mrin blackbox-tables {input:q}"
        " --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule sprite_importance:
    """Measure which sprites in a state matter to the agent."""
    input:
        agent=output_of("train_agent", "agent"),
        instances=output_of("training_set", "instances"),
        tensors=output_of("study_tensors", "tensors", each=study),
        network=user_files(the_network),
    output:
        sprites=STORE / "sprite-importance/{key}/blackbox/sprites.tsv",
    log:
        LOGS / "sprite-importance/{key}.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("agent", its_network, "seed", "suggestions", "game", "studies"),
        code=code(the_agent),
    shell:
        "mrin sprite-importance {input:q}"
        " --settings {params.settings:q} --threads {threads} --output {output:q} 2> {log:q}"


rule blackbox_page:
    """Write the page of the model-agnostic methods."""
    input:
        findings=output_of("blackbox_tables", "findings"),
        sprites=output_of("sprite_importance", each=if_the_agent_is_shown),
    output:
        page=STORE / "blackbox-page/{key}/blackbox/index.html",
        figures=directory(STORE / "blackbox-page/{key}/blackbox/figures"),
    log:
        LOGS / "blackbox-page/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        code=code(),
    shell:
        "mrin blackbox-page {input:q} --output {output:q} 2> {log:q}"
