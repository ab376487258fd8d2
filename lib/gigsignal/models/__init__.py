"""What every kind of model shares: its interface, its stages and its splits."""
