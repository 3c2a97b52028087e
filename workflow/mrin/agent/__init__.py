"""The paper's network, its training, its suggestions and their explanations."""
