"""The commands' arguments and help."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from ..methods.registry import DEFAULT_METHOD, METHODS

REFUSED, USAGE, SYSTEM_FAULT, INTERRUPTED = 1, 2, 3, 130

_OVERVIEW = f"""\
examples:
  celltransfer demo
  celltransfer app
  celltransfer annotate filtered_feature_bc_matrix human-blood --save-labels labels.csv
  celltransfer annotate samples.csv human-blood -o study.h5ad --report study.html
  celltransfer references mouse lung
  celltransfer suggest query.h5ad
  celltransfer annotate query.h5ad markers.csv --markers
  celltransfer check query.h5ad reference.h5ad --label-key cell_type
  celltransfer annotate query.h5ad reference.h5ad --label-key cell_type -o labels.csv
  celltransfer annotate query.h5ad first.h5ad second.h5ad -l cell_type --hierarchy ontology
  celltransfer audit reference.h5ad --label-key cell_type
  celltransfer train reference.h5ad --label-key cell_type -o pancreas.model
  celltransfer annotate filtered_feature_bc_matrix pancreas.model -o labelled.h5ad
  celltransfer report labelled.h5ad -o report.html

Cells may be in h5ad, zarr, 10x h5, an mtx folder, rds, RData, loom, CSV or TSV, or in a zip or tar of those.
Exit codes: 0 done, {REFUSED} input refused, {USAGE} wrong arguments, {SYSTEM_FAULT} disk or memory, \
{INTERRUPTED} interrupted."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USAGE, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"celltransfer-nb {version('celltransfer-nb')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="celltransfer",
        description="Label single-cell RNA-seq cells from a labelled reference.",
        epilog=_OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    demo = command("demo", "label the bundled mouse pancreas from the human one, offline, and score the labels")
    _add_output(demo, "also save the labelled cells: .h5ad, .zarr, .csv or .tsv", action="append", default=[])
    demo.add_argument("--report", type=Path, metavar="HTML", help="also write a report")
    _add_training(demo)

    annotate = command("annotate", "label a query's cells from a reference, marker lists or a saved model")
    _add_pair(annotate)
    saved = "where to save: .h5ad or .zarr for everything, .csv or .tsv for a row per cell; may be repeated"
    _add_output(annotate, f"{saved} (default: QUERY_labelled.h5ad in this folder)", action="append", default=[])
    short = "save only each barcode and its label, for Loupe or Seurat; there is then no default for -o"
    annotate.add_argument("--save-labels", type=Path, metavar="CSV", help=short)
    annotate.add_argument("--report", type=Path, metavar="HTML", help="also write a report")
    annotate.add_argument("--save-model", type=Path, metavar="FILE", help="also save the model")
    _add_training(annotate).add_argument("--batch-key", metavar="COLUMN", help="the column of donors or batches")
    labels = annotate.add_argument_group("labelling")
    labels.add_argument("--no-adapt", dest="adapt", action="store_false", help="do not adapt to the query's batch")
    line = "a best guess less likely than this gives Unknown or a parent (default: a model's own, else 0.58 or 0.84)"
    labels.add_argument("--min-confidence", type=float, metavar="SHARE", help=line)
    fraction = "set that line instead by the share of held-out reference cells that would be Unknown"
    labels.add_argument("--outlier-fraction", type=float, metavar="SHARE", help=fraction)
    labels.add_argument("--groupby", metavar="COLUMN", help="also give one label to each of the query's clusters")
    labels.add_argument("--key-added", metavar="KEY", help="what the new columns start with (default: celltransfer)")

    train = command("train", "train on a reference and save the model, to label many queries")
    train.add_argument(
        "reference", type=Path, nargs="+", help="files of labelled cells, or ready-made references' names"
    )
    _add_output(train, "the model file to write", required=True)
    _add_reference(train, "--")
    train.add_argument("--genes-from", type=Path, metavar="QUERY", help="train only on the genes that this file has")
    _add_training(train).add_argument("--batch-key", metavar="COLUMN", help="the column of donors or batches")
    _add_tables(train)

    _add_pair(command("check", "show what annotate would do with these inputs, without training"))

    references = command("references", "list the ready-made references, or download them for use with no network")
    references.add_argument("words", nargs="*", metavar="WORD", help="names, or words to search for (default: all)")
    references.add_argument("--fetch", action="store_true", help="download those that are listed; all take 150 MB")

    suggest = command("suggest", "rank the ready-made references at hand by how well they fit a query")
    suggest.add_argument("query", type=Path, help="the cells to label")
    suggest.add_argument("--download", action="store_true", help="first download all of them (150 MB)")
    _add_matrix(suggest, "--")
    _add_tables(suggest)

    audit = command("audit", "show which of a reference's types can be told apart, and which cells look mislabelled")
    audit.add_argument("reference", type=Path, nargs=1, help="the labelled cells")
    _add_output(audit, "also save a row for each cell: .csv or .tsv")
    audit.add_argument("--types", type=Path, metavar="FILE", help="also save a row for each type: .csv or .tsv")
    _add_reference(audit, "--", hierarchy=False)
    _add_tables(audit)

    match = command("match", "show how the types of several references would be joined")
    match.add_argument("reference", type=Path, nargs="+", help="two or more files of labelled cells")
    _add_output(match, "also save the table, to edit and pass as --label-map: .csv or .tsv")
    _add_reference(match, "--")
    _add_tables(match)

    report = command("report", "write one self-contained HTML page about labelled cells")
    report.add_argument("query", type=Path, help="an .h5ad or .zarr that annotate wrote")
    _add_output(report, "the page to write (default: QUERY.html in this folder)")
    report.add_argument("--truth-key", metavar="COLUMN", help="a column of known labels to score against")
    report.add_argument("--sample-key", metavar="COLUMN", help="a column of samples, to show each one's mix of types")
    report.add_argument(
        "--condition-key", metavar="COLUMN", help="a column of conditions, to test how the mixes differ"
    )
    report.add_argument("--level", help="the level of the types to show (default: the finest)")
    report.add_argument("--title", help="the page's heading")
    report.add_argument("--key", help="the --key-added that annotate was given")

    compare = command("compare", "score the methods on public pancreas and blood data, a download of 7 MB")
    which = "repeat it for several (default: all, and a linear SVM)"
    compare.add_argument("-m", "--method", action="append", choices=[*METHODS, "svm"], help=which)
    compare.add_argument("--seeds", type=int, default=1, help="how many to average over (default: 1)")
    compare.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    _add_output(compare, "also save a row for each run: .csv or .tsv")

    app = command("app", "open the form in a browser, to do the whole job with no code")
    folder = "its files are offered, and uploads go into it (default: the current one)"
    app.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help=folder)
    app.add_argument("--port", type=int, default=8866, help="the first to try (default: %(default)s)")
    app.add_argument("--no-browser", dest="browser", action="store_false", help="only print the form's address")

    tutorials = command("tutorials", "copy the tutorial notebooks to a folder, and download their data ahead of time")
    tutorials.add_argument("folder", type=Path, metavar="DIR", help="made if need be; notebooks already there are kept")
    tutorials.add_argument("--no-fetch", dest="fetch", action="store_false", help="copy the notebooks only")
    return parser


def _add_output(parser: argparse.ArgumentParser, text: str, **options: Any) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=text, **options)
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files that exist; of the inputs, only an h5ad or zarr query"
    )


def _add_pair(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", type=Path, help="the cells to label: a sample, a folder of samples or a sample sheet")
    parser.add_argument(
        "reference",
        type=Path,
        nargs="+",
        help="files of labelled cells, names from `celltransfer references`, or a model from `celltransfer train`",
    )
    markers = "the reference's CSV, TSV, xlsx or JSON file holds marker genes for each type, not cells"
    parser.add_argument("--markers", action="store_true", help=markers)
    _add_reference(parser, "--reference-")
    query = parser.add_argument_group("query")
    query.add_argument("--query-labels", type=Path, metavar="TABLE", help="a table of donors, clusters and such")
    more = "further samples to label with the first, as one study"
    query.add_argument("--more-samples", type=Path, nargs="+", action="extend", metavar="SAMPLE", help=more)
    missing = "what to do with a gene that only some samples list (default: drop, with a warning)"
    query.add_argument("--missing-genes", choices=("drop", "zero"), help=missing)
    _add_matrix(query, "--")
    _add_tables(parser)


def _add_reference(parser: argparse.ArgumentParser, prefix: str, *, hierarchy: bool = True) -> None:
    group = parser.add_argument_group("reference")
    column = "the column of cell types; repeat it for levels, from coarse to fine; leave out to list likely ones"
    group.add_argument("-l", "--label-key", action="append", metavar="COLUMN", help=column)
    table = "a CSV, TSV or xlsx table with that column, a row per cell; one for each reference"
    group.add_argument("--labels", type=Path, action="append", metavar="TABLE", help=table)
    if hierarchy:
        parents = "ontology, or a JSON file of each parent's types"
        group.add_argument("--hierarchy", metavar="PARENTS", help=parents)
    names = "new names: a table with the columns type and name, such as that of `celltransfer match`"
    group.add_argument("--label-map", type=Path, metavar="TABLE", help=names)
    _add_matrix(group, prefix)


def _add_matrix(group: Any, prefix: str) -> None:
    group.add_argument(f"{prefix}layer", metavar="NAME", help="X, raw or a layer (default: the best one)")
    scales = "counts, linear, log, log1p, log2, log10 or scaled (default: recognised)"
    group.add_argument(f"{prefix}scale", metavar="SCALE", help=scales)


def _add_tables(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("CSV, TSV and mtx, where a file does not show it")
    group.add_argument("--genes-in", choices=("rows", "columns"), help="the tables' orientation")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--encoding", help="if it is none of UTF-8, UTF-16 and Windows-1252")


def _add_training(parser: argparse.ArgumentParser) -> Any:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress and no input report")
    group = parser.add_argument_group("training")
    group.add_argument("-m", "--method", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    published = "run jind or tripletcell exactly as its paper did"
    group.add_argument("--as-published", action="store_true", default=None, help=published)
    group.add_argument("--seed", type=int, help="default: 0")
    group.add_argument("--device", help="cpu, cuda or auto (the default)")
    return group
