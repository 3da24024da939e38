"""Whatever a user gives as DATA, read in chunks under stable ids."""
