"""Game folders: their loader, and those that ship with affordmap."""
