"""A model of Keras, torch or Hugging Face as a function of its weights."""
