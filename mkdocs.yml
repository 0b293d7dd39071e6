site_name: streamdens
strict: true
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy]
exclude_docs: signatures.py
nav:
  - index.md
  - choosing.md
  - methods.md
  - quantiles.md
  - anomalies.md
  - drift.md
  - examples.md
  - regression.md
  - late-labels.md
  - keys.md
  - monitoring.md
  - production.md
  - brokers.md
  - command-line.md
  - api.md
  - saved-models.md
  - platforms.md
  - benchmarks.md
  - architecture.md
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/signatures.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
