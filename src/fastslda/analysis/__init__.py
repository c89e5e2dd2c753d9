"""Reading a fitted model: arrays in, tables out."""
