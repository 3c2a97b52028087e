rule retrain:
    input:
        inputs,
    output:
        seal("retrain"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin retrain {input:q} --output {output:q} --threads {threads} 2> {log:q}"


rule attribute:
    input:
        inputs,
    output:
        seal("attribute"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin attribute {input:q} --output {output:q} --threads {threads} 2> {log:q}"


rule measure:
    input:
        inputs,
    output:
        seal("measure"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin measure {input:q} --output {output:q} 2> {log:q}"


rule faithfulness_summary:
    input:
        inputs,
    output:
        seal("faithfulness"),
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin faithfulness {input:q} --output {output:q} 2> {log:q}"
