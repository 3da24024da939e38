"""Running a model folder, in this process or on Ray."""
