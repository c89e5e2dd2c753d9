"""A whole fit: its start, its stages, and the choices made on held-out documents."""
