"""Finds moments in recordings: by example, by analogy, and by what is near what."""
