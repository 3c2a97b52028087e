rule blackbox_tables:
    input:
        inputs,
    output:
        seal("blackbox-tables"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin blackbox-tables {input:q} --output {output:q} --threads {threads} 2> {log:q}"


rule sprite_importance:
    input:
        inputs,
    output:
        seal("sprite-importance"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin sprite-importance {input:q} --output {output:q} --threads {threads} 2> {log:q}"


rule blackbox_page:
    input:
        inputs,
    output:
        seal("blackbox-page"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin blackbox-page {input:q} --output {output:q} 2> {log:q}"
