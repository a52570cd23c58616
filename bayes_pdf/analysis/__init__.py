"""What a result says: pulls, predictions and the reach of the data."""
