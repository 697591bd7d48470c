"""The NES tap, on the fceumm core that stable-retro ships."""
