"""What methods are asked to do. Each task is a folder, whose `task.py` has its TASK."""
