"""The self-contained HTML page: its templates, style, script and wording, and what fills them."""
