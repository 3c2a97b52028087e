"""The editor's logs: lines to events, events to turns, turns to instances and labelling errors."""
