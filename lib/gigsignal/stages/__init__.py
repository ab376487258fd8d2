"""The stages of a run. Each fills a folder of work files, or reads one back."""
