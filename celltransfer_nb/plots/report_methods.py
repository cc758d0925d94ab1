"""The report's account of a run, as a paragraph for a paper and the works that it cites."""

from typing import NamedTuple

from ..methods.constants import ADAPTABLE_CELLS
from ..results.fields import Fields
from ..results.names import CORRECTED, MARKER_COLUMN, SPREAD, UNKNOWN

METHOD_PHRASES = {
    "consensus": "the consensus method, which models each type as a Gaussian distribution",
    "linear": "class-balanced ridge regression",
    "jind": "an implementation of JIND (Goyal et al. 2022)",
    "tripletcell": "an implementation of TripletCell (Liu et al. 2023)",
}
COMPARISON = (
    "Each label's share was compared between conditions by an analysis of variance on its arcsine square root, with "
    "samples as replicates and a correction for the false discovery rate (Benjamini and Hochberg 1995)."
)
WORKS = {
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57:289.",
    "Diehl et al. 2016": "The Cell Ontology 2016: enhanced content, modularization, and ontology interoperability. "
    "Journal of Biomedical Semantics 7:44.",
    "Goyal et al. 2022": "JIND: joint integration and discrimination for automated single-cell annotation. "
    "Bioinformatics 38:2488. doi:10.1093/bioinformatics/btac140",
    "Liu et al. 2023": "TripletCell: a deep metric learning framework for accurate annotation of cell types at the "
    "single-cell level. Briefings in Bioinformatics.",
    "Paszke et al. 2019": "PyTorch: an imperative style, high-performance deep learning library. "
    "Advances in Neural Information Processing Systems 32:8024.",
    "Virshup et al. 2024": "anndata: access and store annotated data matrices. "
    "Journal of Open Source Software 9:4371. doi:10.21105/joss.04371",
}


class Methods(NamedTuple):
    paragraph: str
    works: list[str]


def recorded_reference(fields: Fields) -> str | None:
    """What the record calls the reference, or all of them."""
    params = fields.record.params
    names = [str(params[title]) for title in ("reference", "reference_file") if title in params]
    if fields.calls and "reference_file" not in params:  # a caller's own names are only in the columns
        names = list(fields.calls)
    return "; ".join(names) or None


def methods(fields: Fields, query_name: str | None, reference_name: str | None, *, compared: bool = False) -> Methods:
    """Samples that were joined may lack any parameter, and then nothing is said of it."""
    sentences = [
        _software(fields, query_name),
        *_reference(fields, reference_name),
        *_training(fields),
        *_adaptation(fields),
        *_rejection(fields),
        *_outcome(fields),
        *([COMPARISON] if compared else []),
    ]
    paragraph = " ".join(sentences)
    return Methods(paragraph, [f"{authors}. {work}" for authors, work in WORKS.items() if authors in paragraph])


def _software(fields: Fields, query_name: str | None) -> str:
    cells = f"{fields.query.n_obs:,} cells" + (f" of {query_name}" if query_name else "")
    software = f"celltransfer-nb {fields.record.versions.get('celltransfer-nb', '')}".strip()
    return (
        f"Cell types were assigned to {cells} with {software}, "
        "which builds on anndata (Virshup et al. 2024) and PyTorch (Paszke et al. 2019)."
    )


def _reference(fields: Fields, name: str | None) -> list[str]:
    params, n_types = fields.record.params, len(fields.finest.types)
    named = f" ({name})" if name else ""
    if params.get("label_key") == MARKER_COLUMN:
        sentences = [
            f"The reference was a set of marker lists{named} for {n_types} types, "
            "and the cells that clearly fitted one list served as training data."
        ]
    elif fields.calls:
        sentences = [f"Labels were decided by a vote of {len(fields.calls)} references{named}, with {n_types} types."]
    else:
        sentences = [f"The reference{named} had {n_types} types."]
    if citation := params.get("reference_citation"):
        sentences.append(f"The ready-made reference data came from {citation}, with type names from celltransfer-nb.")
    if (fields.record.report["topic"] == "corrections").any():
        sentences.append("The reference was extended with the labelled cells of an earlier, corrected sample.")
    if params.get("hierarchy") == "ontology":
        sentences.append("Types were arranged in levels by the Cell Ontology (Diehl et al. 2016).")
    if (fields.record.report["topic"] == "species").any():
        sentences.append("Genes were matched between species through their orthologues.")
    return sentences


def _training(fields: Fields) -> list[str]:
    params = fields.record.params
    if "method" not in params:
        return []
    method = METHOD_PHRASES.get(params["method"], f"the {params['method']} method")
    settings = []
    if "as_published" in params:
        settings.append("published settings" if params["as_published"] else "celltransfer-nb's settings")
    if "self_train" in params:
        settings.append("with self-training" if params["self_train"] else "without self-training")
    settings += [f"{title} {params[title]}" for title in ("annotator", "seed") if title in params]
    sentences = [f"Cells were classified by {method}" + (f" ({', '.join(settings)})." if settings else ".")]
    if fields.record.stopped:
        sentences.append("Training was stopped before it had finished.")
    return sentences


def _adaptation(fields: Fields) -> list[str]:
    params, sentences = fields.record.params, []
    never_adapts = params.get("method") == "tripletcell" and params.get("as_published")
    if never_adapts or not params.get("adapt", True):
        sentences.append("The batch effect between the reference and the query was not corrected.")
    elif "adapt" in params and fields.query.n_obs >= ADAPTABLE_CELLS:
        side = "each sample separately" if "sample_key" in params else "the query"
        sentences.append(f"The classifier was adapted to the batch effect between the reference and {side}.")
        if size := params.get("pooled_below"):
            sentences.append(f"Samples of under {size:,} cells were instead evened out and adapted to together.")
    if "batch_key" in params:
        sentences.append(f"Differences between batches ({params['batch_key']}) were evened out.")
    return sentences


def _rejection(fields: Fields) -> list[str]:
    thresholds = fields.thresholds
    lowest, highest = f"{thresholds.confidence.min():.3g}", f"{thresholds.confidence.max():.3g}"
    line = lowest if lowest == highest else f"{lowest} to {highest}, depending on the type"
    novelty = f", if the cell's novelty score was above {thresholds.novelty:.3g}" if thresholds.novelty < 1 else ""
    sentences = [
        f"A label was withheld if its confidence was below {line}{novelty}, or if the cell had too few counts."
    ]
    if fields.tree.has_levels:
        sentences.append("Such a cell was given a broader type where one could be assigned with confidence.")
    if fields.doublets.notna().any() and not fields.record.params.get("as_published"):
        sentences.append("A likely doublet's confidence was divided between its two types.")
    return sentences


def _outcome(fields: Fields) -> list[str]:
    sentences = []
    if n_corrected := (fields.reasons == CORRECTED).sum():
        sentences.append(f"The labels of {n_corrected:,} cells were then set by hand.")
    if n_spread := (fields.reasons == SPREAD).sum():
        sentences.append(
            f"Labels set by hand were spread automatically to {n_spread:,} similar cells, by a random walk between "
            "neighbours and a linear discriminant on the query's principal components."
        )
    unknown = fields.labels == UNKNOWN
    return [*sentences, f"In all, {unknown.sum():,} cells ({unknown.mean():.1%}) were left as Unknown."]
