"""A small, fully convolutional agent, which learns what finished levels go on to hold."""
