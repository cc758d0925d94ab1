"""The form in a browser with no notebook. Voila serves it to this computer alone, behind a token."""

import os
import secrets
import tempfile
import threading
import webbrowser
from pathlib import Path

import nbformat
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from tornado.web import RequestHandler
from traitlets.config import Config
from voila.app import Voila

TEMPLATES = Path(__file__).with_name("jupyter")
LOOPBACK = "127.0.0.1"
EXTENSIONS = ["anywidget", "@jupyter-widgets/jupyterlab-manager", "@voila-dashboards/widgets-manager8"]


def serve(folder: Path, *, port: int, browser: bool) -> None:
    """Until interrupted. Each tab gets a Python of its own."""
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(TEMPLATES), os.environ.get("JUPYTER_PATH")]))
    with tempfile.TemporaryDirectory() as private:
        server = _Server(config=_config(_write_notebook(Path(private), folder), port))
        server.opens_browser = browser
        server.initialize([])
        server.start()


class _Server(Voila):
    opens_browser = True

    def load_config_file(self, *_: object, **__: object) -> None:
        """Settings for the user's other Voila pages must not open this one to the network."""

    def launch_browser(self) -> None:
        address = f"{self.connection_url}?token={self.token}"
        print(f"The form is at {address}\nLeave this window open while you work. Ctrl-C ends it.", flush=True)
        if self.opens_browser:
            # Through a private file, since other users of a computer can read a program's arguments.
            page = Path(self.root_dir) / "open.html"
            page.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', encoding="utf-8")
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()


class _ThisPython(KernelSpecManager):
    """An installed kernel called python3 may be another environment's."""

    def __init__(self, **options: object) -> None:
        super().__init__(kernel_dirs=[], **options)

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        spec = super().get_kernel_spec(kernel_name)
        spec.argv = make_ipkernel_cmd(f"{__package__}.form_kernel")
        return spec


def _config(notebook: Path, port: int) -> Config:
    config = Config()
    config.Voila.update(notebook_path=str(notebook), ip=LOOPBACK, port=port, token=secrets.token_hex(24))
    config.Voila.update(open_browser=True, log_level="ERROR")
    config.VoilaConfiguration.update(template="celltransfer", show_tracebacks=True, file_allowlist=[])
    config.VoilaConfiguration.update(extension_allowlist=EXTENSIONS, kernel_spec_manager_class=_ThisPython)
    config.Voila.tornado_settings = {"ws_ping_interval": 0}  # a busy browser must not be taken for a closed one
    config.VoilaConfiguration.prelaunch_hook = _let_page_end_its_kernel
    config.KernelManager.transport_encryption = "auto"
    return config


def _let_page_end_its_kernel(request: RequestHandler, **_: object) -> None:
    """Reading this token sets its cookie. Without that, a closed tab's Python would stay in memory."""
    _token = request.xsrf_token


def _write_notebook(private: Path, folder: Path) -> Path:
    code = f"import os\nimport celltransfer_nb as ct\n\nos.chdir({str(folder.resolve())!r})\nct.app()"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_markdown_cell("## Label your cells"), nbformat.v4.new_code_cell(code)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, path := private / "celltransfer.ipynb")
    return path
