"""One module a job. Each has `run(job, progress)`: paths and options in, files and a result out."""
