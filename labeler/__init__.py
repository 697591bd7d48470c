"""From Scenes to labels: the dictionary, masks, objects, matching and exports."""
