"""Time and arena: log readers, statistics and run comparison."""
