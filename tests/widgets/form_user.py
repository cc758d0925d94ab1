"""What a person does to the form, sent as the front end would send it, and what they read there."""

import gzip
import html
import io
import re

from scipy.io import mmwrite


def shown(message):
    return html.unescape(re.sub("<.*?>", "", message.value))


def shown_python(form):
    return html.unescape(re.search("<pre.*?>(.*)</pre>", form.python.value, re.DOTALL)[1])


def _ask(button, request, *buffers):
    replies = []
    button.send = lambda *reply: replies.append(reply)
    button._handle_custom_msg(request | {"view": 0}, list(buffers))
    return replies[0]


def upload(button, files, missing_bytes=0):
    """`files` are contents by name."""
    sizes = [{"name": name, "size": len(content) + missing_bytes} for name, content in files.items()]
    reply, _ = _ask(button, {"step": "begin", "files": sizes})
    if "failed" not in reply:
        for number in reply["wanted"]:
            _ask(button, {"step": "piece", "number": number}, list(files.values())[number])
        _ask(button, {"step": "end"})


def download(form, label, folder):
    reply, pieces = _ask(form.results.downloads[label], {"offset": 0, "length": 2**30})
    assert "failed" not in reply, shown(form.results.message)
    (path := folder / reply["name"]).write_bytes(pieces[0])
    return path


def cell_ranger_files(cells, prefix=""):
    mmwrite(matrix := io.BytesIO(), cells.X.T.astype(int))
    contents = {
        "matrix.mtx.gz": matrix.getvalue(),
        "barcodes.tsv.gz": "\n".join(cells.obs_names).encode(),
        "features.tsv.gz": "\n".join(f"ID{gene}\t{gene}\tGene Expression" for gene in cells.var_names).encode(),
    }
    return {prefix + name: gzip.compress(content) for name, content in contents.items()}
