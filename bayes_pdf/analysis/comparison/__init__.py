"""The same data under several methods, and how much of the answer is the method's."""
