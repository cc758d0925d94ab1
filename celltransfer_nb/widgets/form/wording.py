"""The library's messages name arguments and commands. Here they name the form's own controls."""

import re

import pandas as pd

from ..components.messages import Message

_IN_THE_FORM = {
    # Reading
    r"pass it as labels= \(--labels\) beside the matrix": "choose the matrix, and this file as its Cell table",
    r"Pass a table of labels as labels= \(--labels\)": "If it holds labels, choose it as the matrix's Cell table",
    r", or pass encoding=": "",
    r"with genes_in='rows' or genes_in='columns' \(--genes-in\)": "in the menu “Genes are in”",
    r"Say which with decimal=.*? \(--decimal\), or save": "Save",
    r"keep them all with missing_genes='zero' \(--missing-genes zero\)": "set “Missing genes” to count them as zero",
    r"Check the name and the current folder": "Check its spelling",
    r"is neither a zarr store nor holds a matrix": "holds no matrix",
    r"Name one of them, or list": "Choose one of them, or list",
    r"Name the file or folder that has one": "Choose the file or folder that has one",
    r"Move it away, or choose another log_file": "Move that file out of its folder, and press Run again",
    # Values and genes
    r", or pass the right scale=|; scale= overrides this": "",
    r", and no column of var names them\. Set var_names to": ". Save the file with",
    r"; ct\.with_orthologues takes a table for others": "",
    r" If both sides hold a similar mix of types, .*": "",
    r"Choose another key_added": "Rename that in the file, or delete it",
    r"pass the reference itself to annotate, or use train\(reference, genes=query\)": (
        "choose the model's own reference instead of the model"
    ),
    # Labels
    r"Pass it as batch_key, and the column of types as label_key": "Choose another Label column",
    r"Check that label_key is": "Check that the Label column is",
    r"No other column of obs looks": "No other column looks",
    r"give it another name with label_map": "give it another name in a Cell table",
    r"Give them one name with label_map, or a parent with hierarchy": (
        "Give them one name in a Cell table, or tick “Take levels from the Cell Ontology”"
    ),
    r"Check them with match_types, and pass its table as label_map to accept or change them": (
        "Check them in the References tab of the results"
    ),
    r"ct\.suggest\(query\) or `celltransfer suggest` ranks": "“Suggest a reference” ranks",
    r"Marker lists become a reference only together with a query's cells\..*": "Marker lists have no cells to check.",
}


def reworded(text: str) -> str:
    for phrase, own in _IN_THE_FORM.items():
        text = re.sub(phrase, own, text)
    return text


class FormMessage(Message):
    def alert(self, text: str) -> None:
        super().alert(reworded(text))

    def notes(self, table: pd.DataFrame) -> None:
        super().notes(table.assign(message=table["message"].map(reworded)))
