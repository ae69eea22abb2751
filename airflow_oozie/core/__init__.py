"""The base of every other package: files, properties, paths, diagnostics and limits."""
