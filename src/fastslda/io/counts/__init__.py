"""Reading and writing the count formats of other tools."""
