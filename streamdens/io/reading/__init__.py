"""From the cells of a record to what a model takes: features, label, weight and time."""
