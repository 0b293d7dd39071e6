"""Sources, records and outputs. Messages go to the logger `streamdens`, and errors are raised."""
