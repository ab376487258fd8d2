"""Whom to invite to an open post: Spark retrieves candidates, and a choice model ranks them."""
