"""Live co-creation: the editor's agent, and a level editor in the browser."""
