"""Which training examples taught a model to do what it did?"""

__version__ = "0.1.0"
