BENCHMARKS = ("run", "steps", "digits", "library", "repair", "blackbox", "generation", "ranking")
BENCHMARKS += ("tiny", "default", "tenfold", "targets")
SHORTCUTS = ("tenfold-logs", "tenfold-tests")  # parts of `tenfold` that take minutes, for whoever asks for them
# The benchmarks lie in a clone's tests/, and time the environment that Snakemake itself runs in.
BENCHMARK_FOLDER = ROOT / "tests" / "benchmarks"
TIMED = (
    "agent.paper.training",
    "attribution.library.api",
    *map(command_place, ["activations", "evaluate", "report", "blackbox", "serve"]),
)
BENCH = f"PYTHONPATH={shlex.quote(str(ROOT))} {shlex.quote(sys.executable)} -m tests.benchmarks"


rule benchmark_part:
    """It takes every core, so that the parts run one at a time."""
    input:
        sorted(BENCHMARK_FOLDER.glob("*.py")) or BENCHMARK_FOLDER,
    output:
        "results/bench/{part}.tsv",
    log:
        "results/logs/bench/{part}.log",
    wildcard_constraints:
        part="|".join(BENCHMARKS + SHORTCUTS),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 64
    resources:
        mem_mb=lambda wildcards: 16000 if wildcards.part in ("steps", "default", "tenfold") else 5000,
        runtime=lambda wildcards: 90 if wildcards.part in ("library", "repair", "tenfold", "targets") else 20,
    params:
        run=BENCH,
        code=lambda wildcards: Code().digest(*TIMED),
    shell:
        "{params.run} {wildcards.part} {output:q} {threads} 2> {log:q}"


rule bench:
    input:
        expand("results/bench/{part}.tsv", part=BENCHMARKS),
    output:
        "results/bench/summary.tsv",
    log:
        "results/logs/bench/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=200,
        runtime=1,
    params:
        run=BENCH,
    shell:
        "{params.run} join {output:q} {input:q} 2> {log:q}"
