"""What each job does. A stage is its arguments, and a `run` that fills the job's folder."""
