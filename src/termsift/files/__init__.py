"""Users' tables in and out, in batches."""

from termsift.files.formats import INPUT_FORMATS
from termsift.files.labels import label_key, merge_spellings, parse_label_map
from termsift.files.names import free_name
from termsift.files.plaintext import inert
from termsift.files.source import Source
from termsift.files.table import Batch, Table, open_table
from termsift.files.wordlists import read_lexicon, read_text, read_words
from termsift.files.writing import Writer, check_output, write_table

__all__ = [
    "INPUT_FORMATS",
    "Batch",
    "Source",
    "Table",
    "Writer",
    "check_output",
    "free_name",
    "inert",
    "label_key",
    "merge_spellings",
    "open_table",
    "parse_label_map",
    "read_lexicon",
    "read_text",
    "read_words",
    "write_table",
]
