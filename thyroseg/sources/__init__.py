"""Where the data comes from, and the one raw layout that every source writes."""
