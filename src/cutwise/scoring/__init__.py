"""How a row gets its score: written once, against a back end that is NumPy, an engine or SQL."""
