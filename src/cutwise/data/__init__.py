"""Files, dataframes and engines in; tables out."""
