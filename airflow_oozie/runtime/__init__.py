"""The work of each task, which asks the ledger what is true and writes there what it did."""
