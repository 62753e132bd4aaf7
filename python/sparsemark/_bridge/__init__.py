"""The crate's formats: settings for it, paths from it, and its models as Polars expressions."""
