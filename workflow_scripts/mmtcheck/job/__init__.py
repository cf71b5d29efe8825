"""The `mmtcheck` command as a rule's shell line runs it: with a receipt, and in a fork where possible."""
