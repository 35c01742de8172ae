"""Turns a simulated or real slide into a task's problem: what methods are shown, and the truth that they are not."""
