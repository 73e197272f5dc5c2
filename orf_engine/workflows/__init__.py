"""One module a job. Each has `run(job, outputs, progress)`: paths and options in, files and a result out."""
