"""Models of one glass property: fitted once, then plain arrays with derivatives."""
