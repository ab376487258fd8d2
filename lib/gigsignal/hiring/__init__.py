"""Who will be hired: features, the Petastorm dataset, training and scores."""
