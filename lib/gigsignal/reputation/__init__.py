"""How good a contractor is: competencies, task sequences, the distributed fit and scores."""
