"""The kinds of node, as Python enumerations."""
