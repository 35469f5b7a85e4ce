"""The parts of DataLoader. Programs import `collate` and `worker` by these paths."""
