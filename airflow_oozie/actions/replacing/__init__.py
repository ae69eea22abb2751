"""Translations of an action type for the target that the settings' `replace` sends it to."""
