"""Label tables, layouts of public sets, and splits by patient."""
