"""Which glasses the laboratory should melt next, to raise the waste loading of given feeds."""
