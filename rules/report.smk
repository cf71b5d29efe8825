# From scores to what people read.

TABLES = JobRule(plan, report_jobs.tables)
REPORT = JobRule(plan, report_jobs.report)


rule tables:
    """The paper's Tables 1 and 2, and every score behind them."""
    input:
        TABLES.inputs,
    output:
        report(in_study("table1.tsv"), category="Tables"),
        report(in_study("table2.tsv"), category="Tables"),
        report(in_study("table2.md"), category="Tables"),
        report(in_study("table2.tex"), category="Tables"),
        report(in_study("scores.tsv"), category="Tables"),
    log:
        plan.log("tables"),
    benchmark:
        plan.usage("tables")
    localrule: True
    conda:
        ENV
    params:
        arguments=TABLES.arguments,
        stamp=TABLES.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck tables {params.arguments:q} -o {params.folder:q} --log {log:q}"


rule report:
    """One page with the verdicts and their evidence, and its plots as files."""
    input:
        REPORT.inputs,
    output:
        report(in_study("report.html"), category="Report"),
        report(in_study("plots/awareness.svg"), category="Plots"),
        report(in_study("plots/learning_curves.svg"), category="Plots"),
        in_study("plots/awareness.pdf"),
        in_study("plots/learning_curves.pdf"),
    log:
        plan.log("report"),
    benchmark:
        plan.usage("report")
    localrule: True
    conda:
        ENV
    params:
        arguments=REPORT.arguments,
        stamp=REPORT.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck report {params.arguments:q} -o {params.folder:q} --log {log:q}"


rule table2:
    """The selected study's Table 2, in one place for every study."""
    input:
        table=in_study("table2.tsv"),
        report=in_study("report.html"),
    output:
        "results/table2.tsv",
    log:
        "results/cache/table2.log",
    localrule: True
    conda:
        ENV
    shell:
        "(cp {input.table:q} {output:q}.partial && mv {output:q}.partial {output:q}) 2> {log:q}"
