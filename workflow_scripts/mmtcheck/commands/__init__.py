"""What users type. Each command is a thin function: arguments in, a call to a domain package, files out.

A module serves several commands, so a slow library that only one of them needs is imported inside its function.
"""
