"""The suites of `edgesr benchmark`, their data, and the filters that they compare with."""
