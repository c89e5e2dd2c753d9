"""Reading and writing users' files: tables in `tables`, and other tools' word counts in `counts`."""
