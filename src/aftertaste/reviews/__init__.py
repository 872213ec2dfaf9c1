"""Review files in, the clean table out: formats, column roles, scales and the generator."""

from aftertaste.reviews.account import Reading
from aftertaste.reviews.markup import clean_text
from aftertaste.reviews.options import ReadOptions, Source
from aftertaste.reviews.reader import convert, file_readers, read, read_batches, read_without_text
from aftertaste.reviews.rows import clean_rows
from aftertaste.reviews.scale import Scale
from aftertaste.reviews.sources import as_frame, input_files
from aftertaste.reviews.survey import Survey
from aftertaste.reviews.synthetic import generate
from aftertaste.reviews.table import COLUMNS, Batch, Reviews, Schema
from aftertaste.reviews.writing import output_format, write_table

__all__ = [
    "COLUMNS",
    "Batch",
    "ReadOptions",
    "Reading",
    "Reviews",
    "Scale",
    "Schema",
    "Source",
    "Survey",
    "as_frame",
    "clean_rows",
    "clean_text",
    "convert",
    "file_readers",
    "generate",
    "input_files",
    "output_format",
    "read",
    "read_batches",
    "read_without_text",
    "write_table",
]
