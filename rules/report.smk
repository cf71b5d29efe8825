# From scores to what people read.

from mmtcheck.workflow.manifests import manifest_of, report_inputs, reported_photos

localrules: tables, report, table2


rule tables:
    """Write the paper's Tables 1 and 2, and every score behind them."""
    input:
        results=files(lambda w: manifest_of(plan).files),
        pronouns=files(study.words.pronouns),
        changed=watch("tables", version=8),
    output:
        report(expand(f"{STUDY}/{{table}}.tsv", table=["table1", "table2", "scores", "controls"]), category="Tables"),
        report(multiext(f"{STUDY}/", "lines.tsv", "by.tsv"), category="Tables"),
        report(multiext(f"{STUDY}/table2", ".md", ".tex"), category="Tables"),
    params:
        manifest=lambda w: manifest_of(plan).model_dump_json(),
        settings=settings_for(words={"pronouns": study.words.pronouns}),
        folder=subpath(output[0], parent=True),
    log: f"{LOGS}/tables.log"
    conda: ENV
    shell: "mmtcheck tables --manifest {params.manifest:q} --settings {params.settings:q} -o {params.folder:q} --log {log:q}"


rule report:
    """Write the report, with the verdicts and their evidence."""
    input:
        results=files(lambda w: manifest_of(plan).files),
        manifests=[f"{found.folder}/manifest.tsv" for found in plan.corpora.values() if found.downloads],
        inputs=files(lambda w: report_inputs(plan).files),
        photos=files(lambda w: reported_photos(plan)),
        changed=watch("report", version=11),
    output:
        report(f"{STUDY}/report.html", category="Report"),
        report(multiext(f"{STUDY}/plots/awareness", ".svg", ".pdf"), category="Report"),
        report(multiext(f"{STUDY}/plots/learning_curves", ".svg", ".pdf"), category="Report"),
    params:
        manifest=lambda w: manifest_of(plan).model_dump_json(),
        inputs=lambda w: report_inputs(plan).model_dump_json(),
        folder=subpath(output[0], parent=True),
    log: f"{LOGS}/report.log"
    conda: ENV
    shell:
        "mmtcheck report --manifest {params.manifest:q} --inputs {params.inputs:q}"
        " -o {params.folder:q} --log {log:q}"


rule table2:
    """Copy the table to results/. That is one place for every study."""
    input:
        table=f"{STUDY}/table2.tsv",
        report=f"{STUDY}/report.html",
        changed=watch("table2", version=1),
    output: "results/table2.tsv"
    log: f"{LOGS}/table2.log"
    conda: ENV
    shell: "mmtcheck gather {input.table:q} -o {output:q} --log {log:q}"
