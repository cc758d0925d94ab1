site_name: celltransfer-nb
theme:
  name: material
  font: false  # no request leaves the page
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }  # types live in the annotations
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - ready-made.md
  - checking.md
  - choosing.md
  - inputs.md
  - study.md
  - references.md
  - widgets.md
  - analysis.md
  - command-line.md
  - data.md
  - workshops.md
  - fields.md
  - methods.md
  - figures.md
  - untested.md
  - api.md
  - architecture.md
