"""Staging, libraries and the JVM, shared by the actions that Oozie ran in a launcher."""
