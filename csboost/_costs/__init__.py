"""The positive class, every form of cost, and the decision of least expected cost."""
