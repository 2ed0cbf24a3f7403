"""This is the task `learn`: one question to a model for each session."""
