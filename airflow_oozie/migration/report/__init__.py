"""The reports that `check` writes for others to read: the assessment page, and SARIF."""
