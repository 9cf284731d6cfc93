"""The one writer and the one reader of a results folder, and of a history."""
