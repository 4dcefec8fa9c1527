"""How a scripted worker behaves. It decides from what it reads, so it can carry on from any point."""
