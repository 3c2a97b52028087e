# The rules above write in results/.store. These put a run's results at the paths that people and other rules use.

# The files in those outputs that are directories. Any other name there is free for a rule of your own.
WITHIN = {
    "simulated/{study}": r".+\.txt",
    "explanations/{study}": r"[^/]+\.json",
    "figures": r"(?:explanation|explainability|labelling_error|loss|prediction|agent|comparison|faithfulness)\.(?:svg|pdf|tex)",
    "excerpts": r"[^/]+\.json",
    "blackbox/figures": r"[^/]+\.(?:svg|pdf)",
}


rule publish:
    """Replace a run's results with finished ones, all together, and keep those that they replace.

    It is the only job that changes a run's folder. Its request lists the jobs whose outputs go there.
    """
    input:
        unpack(TARGETS.to_publish),
    output:
        receipt=update(".snakemake/mrin/{run}/published"),
    log:
        LOGS / "publish/{run}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        "mrin publish {input.request:q} 2> {log:q} && touch {output:q}"


rule result:
    """A result at its documented path, such as results/evaluation/summary.tsv. Other rules can depend on it."""
    input:
        TARGETS.receipt_of_path,
    output:
        update("results/{path}"),
    wildcard_constraints:
        path=TARGETS.pattern(WITHIN),
    localrule: True


rule result_folder:
    """The same for a study's folder, such as results/explanations/scripted."""
    input:
        TARGETS.receipt_of_path,
    output:
        update(directory("results/{path}")),
    wildcard_constraints:
        path=TARGETS.pattern(WITHIN, folders=True),
    localrule: True
