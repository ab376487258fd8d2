"""Hiring probabilities and skill-specific reputations for freelance marketplaces."""
