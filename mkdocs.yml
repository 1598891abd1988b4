# `python3 dev.py site` copies the pages into out/pages, so that their links work as plain files and on the site.
site_name: termsift
site_description: Text classification with small, fast models that you can read.
docs_dir: out/pages
site_dir: out/site
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The default fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

plugins:
  - search:
      separator: '[\s\u200b\-_,.:!=\[\]()"`/]+'

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as GitHub gives, also for Chinese headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home:
      - README.md
      - Contents: docs/README.md
      - CHANGELOG.md
      - docs/architecture.md
  - Tutorials:
      - docs/tutorials/labelled-file.md
      - docs/tutorials/no-labels.md
      - docs/tutorials/cascade.md
  - How-to guides:
      - Training:
          - docs/guides/imbalanced-classes.md
          - docs/guides/multi-label.md
          - docs/guides/scores.md
          - docs/guides/out-of-scope.md
          - docs/guides/rules.md
          - docs/guides/few-labels.md
          - docs/guides/new-domain.md
      - Labelling:
          - docs/guides/language-model-labels.md
          - docs/guides/team.md
          - docs/guides/spreadsheets.md
          - docs/guides/wrong-labels.md
      - Looking inside:
          - docs/guides/exploring.md
          - docs/guides/unwanted-terms.md
          - docs/guides/feature-selection.md
      - Production:
          - docs/guides/deploying.md
          - docs/guides/cascade.md
          - docs/guides/releasing.md
          - docs/guides/drift.md
          - docs/guides/filtering.md
          - docs/guides/large-files.md
      - Switching:
          - docs/guides/from-scikit-learn.md
          - docs/guides/from-fasttext.md
  - Concepts:
      - docs/concepts/model.md
      - docs/concepts/scores.md
      - docs/concepts/unlabelled-texts.md
      - docs/concepts/cascade.md
      - docs/concepts/privacy.md
      - docs/concepts/faq.md
      - docs/concepts/glossary.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/api.md
      - docs/reference/http.md
      - docs/reference/language-models.md
      - docs/reference/results.md
      - docs/reference/monitor.md
      - docs/reference/files.md
      - docs/reference/model-format.md
      - docs/reference/store.md
      - docs/reference/text-rules.md
      - docs/reference/limits.md
      - docs/reference/methods.md
      - docs/reference/benchmarks.md
  - 中文:
      - 简介: README.zh.md
      - docs/zh/labelled-file.md
      - docs/zh/no-labels.md
