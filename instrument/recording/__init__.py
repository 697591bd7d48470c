"""Recordings: a manifest, and Parquet shards of Scenes and buttons."""
