"""A user's side of the facility web app: its register of datasets, and the reports that clusters send it."""
