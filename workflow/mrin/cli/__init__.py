"""The commands. Those with options of their own have a module each, and the workflow's steps are in steps.py."""
