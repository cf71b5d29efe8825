"""What users type. A thin module for each command: arguments in, a call to a domain package, files out."""
