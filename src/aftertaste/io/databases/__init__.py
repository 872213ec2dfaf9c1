"""Tables in SQLite, DuckDB and PostgreSQL, read and written through their ADBC drivers."""
