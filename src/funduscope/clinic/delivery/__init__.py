"""Taking signed reports to the image archive and the health record."""
