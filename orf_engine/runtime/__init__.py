"""Progress, threads, compiling and the wording of numbers."""
