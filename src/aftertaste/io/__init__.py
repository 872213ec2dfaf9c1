"""Review files in, the clean table out: `formats` opens, `clean` converts, `infer` decides."""

from aftertaste.io.clean.markup import clean_text
from aftertaste.io.clean.rows import clean_rows
from aftertaste.io.read_options import ReadOptions, Source
from aftertaste.io.reader import convert, file_readers, read, read_batches, read_without_text
from aftertaste.io.scan import FileScan
from aftertaste.io.sources import are_dicts, as_frame, has_streams, input_files
from aftertaste.io.writer import check_destination, output_format, write_table

__all__ = [
    "FileScan",
    "ReadOptions",
    "Source",
    "are_dicts",
    "as_frame",
    "check_destination",
    "clean_rows",
    "clean_text",
    "convert",
    "file_readers",
    "has_streams",
    "input_files",
    "output_format",
    "read",
    "read_batches",
    "read_without_text",
    "write_table",
]
