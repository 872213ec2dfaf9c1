"""Each module has `cases(data)`, where `data` is the clean table as Parquet in a scratch folder."""
