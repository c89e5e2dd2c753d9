"""The public classes: validation and attributes, with nothing numerical."""
