"""What every stage needs of Spark and Delta: the session, locations, tables and grouped UDFs."""
