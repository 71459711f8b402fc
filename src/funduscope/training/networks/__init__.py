"""The networks that a recipe can name, one a file."""
