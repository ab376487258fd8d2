"""How good a contractor is: competencies, contract sequences, the distributed fit and scores."""
