"""Files and pipes: tables, JSON Lines, ARFF and Parquet."""
