FIGURES = ("explanation", "explainability", "labelling_error", "loss")


rule write_report:
    input:
        inputs,
    output:
        seal=seal("report"),
        pages=[captioned("report.html", "Report"), *(captioned(f"figures/{name}.svg", "Figures") for name in FIGURES)],
    log:
        LOG,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin report {input:q} --output {output.seal:q} 2> {log:q}"


rule publish:
    """The one job that changes a run's folder."""
    input:
        inputs,
    output:
        seal("publish"),
    log:
        LOG,
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        "mrin publish {input:q} --output {output:q} 2> {log:q}"
