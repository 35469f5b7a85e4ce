"""How the package is imported: its extension, its lazy parts, and the names of moved modules."""
