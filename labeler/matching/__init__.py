"""Turns plain pictures into Scenes, by finding the art of a graphics pack in them."""
