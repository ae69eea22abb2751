"""The differences between the databases that Sqoop commands reach."""
